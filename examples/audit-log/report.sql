SELECT kind, row_key, before_row ->> '$.balance' AS was, after_row ->> '$.balance' AS became, changed
FROM ledger.audit_log ORDER BY id;
