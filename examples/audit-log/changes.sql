-- The account is gone by the end, yet the log has all four changes.
BEGIN;
INSERT INTO ledger.accounts VALUES (1, 100, 'secret-4711');
UPDATE ledger.accounts SET balance = balance - 30.50 WHERE id = 1;
UPDATE ledger.accounts SET balance = 0, pin = 'secret-0815' WHERE id = 1;
DELETE FROM ledger.accounts WHERE id = 1;
COMMIT;
