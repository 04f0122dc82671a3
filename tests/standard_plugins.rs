//! The examples of `where` and `audit-log`, as they are.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result};
use testbed::{Signal, wait_until};

use crate::harness::{Example, Scenario};

#[test]
fn a_row_updated_into_and_out_of_a_where_appears_and_disappears() -> Result<()> {
    let example = Example::open("where", "trade", "trade")?;
    example.on_source("schema.sql")?;
    example.on_target("schema.sql")?;
    example.catch_up()?;
    for (file, expected) in [("orders.sql", "1 DE 10.00"), ("updates.sql", "4 FR 0.01")] {
        example.on_source(file)?;
        example.catch_up()?;
        let orders = "SELECT CONCAT_WS(' ', id, country, total) FROM trade.orders";
        assert_eq!(example.target.connect()?.rows::<String>(orders)?, [expected]);
    }
    Ok(())
}

#[test]
fn the_audit_log_holds_each_change_exactly_once_across_kill_9() -> Result<()> {
    let example = Example::open("audit-log", "ledger", "ledger")?;
    example.on_source("source.sql")?;
    example.on_target("target.sql")?;
    example.catch_up()?;
    example.on_source("changes.sql")?;
    example.catch_up()?;
    let mut target = example.target.connect_to("ledger")?;
    let report = target.rows(&example.read("report.sql")?)?;
    let line = |(kind, key, was, became, changed): (String, String, Option<String>, Option<String>, String)| {
        format!("{kind} {key} {}>{} {changed}", was.unwrap_or_default(), became.unwrap_or_default())
    };
    assert_eq!(
        report.into_iter().map(line).collect::<Vec<_>>(),
        [
            r#"insert {"id": 1} >100.00 ["id", "balance"]"#,
            r#"update {"id": 1} 100.00>69.50 ["balance"]"#,
            r#"update {"id": 1} 69.50>0.00 ["balance"]"#,
            r#"delete {"id": 1} 0.00> ["id", "balance"]"#,
        ]
    );

    // Each of ten accounts counts up from 0, so a lost, repeated or misplaced entry breaks its sequence.
    let mut source = example.source.connect_to("ledger")?;
    let accounts: Vec<_> = (10..20).map(|id| format!("({id}, 0, 'secret-{id}')")).collect();
    source.run(&format!("INSERT INTO accounts VALUES {}", accounts.join(",")))?;
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let ids = (10..20).cycle().take(30_000).take_while(|_| !stop.load(Ordering::Relaxed));
            ids.into_iter()
                .try_for_each(|id| source.run(&format!("UPDATE accounts SET balance = balance + 1 WHERE id = {id}")))
        });
        let killed = (0..6).try_for_each(|_| {
            let logged: u64 = target.value("SELECT COUNT(*) FROM audit_log")?;
            let daemon = example.spawn(&["run"])?;
            let grew = || Ok(writer.is_finished() || target.value::<u64>("SELECT COUNT(*) FROM audit_log")? > logged);
            wait_until("the log grows", grew).with_context(|| daemon.log()).map(|()| daemon.signal(Signal::Kill))
        });
        stop.store(true, Ordering::Relaxed);
        killed.and(writer.join().expect("the writer does not panic"))
    })?;
    example.catch_up()?;
    for (id, balance) in source.rows::<(u32, u32)>("SELECT id, CAST(balance AS UNSIGNED) FROM accounts")? {
        let logged =
            format!("SELECT after_row ->> '$.balance' FROM audit_log WHERE row_key -> '$.id' = {id} ORDER BY id");
        assert_eq!(target.rows::<String>(&logged)?, (0..=balance).map(|n| format!("{n}.00")).collect::<Vec<_>>());
        assert_eq!(target.value::<f64>(&format!("SELECT balance FROM accounts WHERE id = {id}"))?, f64::from(balance));
    }
    let faulty = "SELECT COUNT(*) FROM audit_log WHERE CONCAT_WS('', before_row, after_row, changed) REGEXP 'secret|pin' \
        OR NOT (origin = 'stream' AND source_table = 'accounts' AND position LIKE '%:%' AND gtid LIKE '%:%' \
        AND committed_at BETWEEN UTC_TIMESTAMP() - INTERVAL 1 HOUR AND UTC_TIMESTAMP(6)) IS TRUE";
    assert_eq!(target.value::<u64>(faulty)?, 0);
    Ok(())
}

#[test]
fn an_audit_log_says_how_to_make_its_table_and_takes_partial_images_without_passing_them() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, a INT, b BLOB)")?;
    let plugin = format!("{{ use = 'audit-log', config = {{ table = '{}.log', pass = false }} }}", scenario.name);
    scenario.configure(|config| config.table_keys = format!("plugins = [{plugin}]"))?;
    let refusal = scenario.lontra.run(crate::harness::CATCH_UP)?.exit_code(1)?.log;
    let advice = refusal.find("CREATE TABLE").with_context(|| refusal.clone())?;
    scenario.on_target(refusal[advice..].split(';').next().unwrap_or_default())?;
    scenario.catch_up()?;
    scenario.on_source("INSERT INTO t VALUES (1, 2, 0xff00); SET binlog_row_image = MINIMAL; UPDATE t SET a = 3")?;
    scenario.catch_up()?;
    assert_eq!(
        scenario
            .target_column("SELECT CONCAT_WS(' ', row_key, before_row, after_row, changed) FROM log ORDER BY id")?,
        [
            r#"{"id": 1} {"a": 2, "b": "0xff00", "id": 1} ["id", "a", "b"]"#,
            r#"{"id": 1} {"id": 1} {"a": 3, "id": 1} ["a"]"#
        ]
    );
    assert!(scenario.target_ids()?.is_empty());
    Ok(())
}
