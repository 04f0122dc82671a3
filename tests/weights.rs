//! `weight` and `split_transactions`.

use std::os::unix::process::ExitStatusExt;

use anyhow::{Result, ensure};
use testbed::{Server, compare, wait_until};

use crate::harness::{CATCH_UP, Example, Scenario};

/// The sessions that wait for a lock on a table of the database.
fn blocked(server: &Server, database: &str) -> Result<u32> {
    server.value(&format!(
        "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = '{database}_writer' AND STATE LIKE '%lock'"
    ))
}

#[test]
fn example_a_reader_that_sees_a_product_finds_its_detail() -> Result<()> {
    let example = Example::open("weights", "catalog", "catalog")?;
    example.on_source("schema.sql")?;
    example.on_target("schema.sql")?;
    example.catch_up()?;
    let (target, reader) = (&example.target, example.read("reader.sql")?);
    let count = |table: &str| target.value::<u32>(&format!("SELECT COUNT(*) FROM catalog.{table}"));
    // Each table is held back in turn, so that the reader sees all that can commit without it.
    let import_holding = |table: &str, check: &dyn Fn() -> Result<()>| {
        example.on_source("import.sql")?;
        let mut holder = target.connect()?;
        holder.run(&format!("LOCK TABLES catalog.{table} READ"))?;
        let daemon = example.spawn(CATCH_UP)?;
        check()?;
        drop(holder);
        daemon.wait()?.success()?;
        compare::same(&example.source, "catalog", target, "catalog")
    };

    import_holding("product_detail", &|| {
        wait_until("all four lanes wait with details", || Ok(blocked(target, "catalog")? == 4))?;
        assert_eq!((count("product")?, target.value(&reader)?), (0, 0));
        Ok(())
    })?;
    import_holding("product", &|| {
        wait_until("all four lanes wait with products", || Ok(blocked(target, "catalog")? == 4))?;
        assert_eq!((count("product")?, count("product_detail")?, target.value(&reader)?), (4000, 8000, 0));
        Ok(())
    })?;

    example.lontra.configure(&example.read("lontra.toml")?.replace("weight =", "# weight ="))?;
    import_holding("product_detail", &|| {
        wait_until("without weights, the reader misses details", || Ok(target.value::<u32>(&reader)? > 0))
    })
}

const SCHEMA: &str = "
    CREATE TABLE low (id INT PRIMARY KEY, v VARCHAR(20)); CREATE TABLE high LIKE low; CREATE TABLE keyless (n INT);
    CREATE TABLE n (i INT PRIMARY KEY);
    INSERT INTO n WITH RECURSIVE h (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM h WHERE i < 99)
        SELECT a.i * 100 + b.i FROM h a, h b;";
const HIGH_WITHOUT_LOW: &str = "SELECT COUNT(*) FROM high LEFT JOIN low USING (id) WHERE low.id IS NULL";

fn weighted(scenario: &Scenario, pipeline_keys: &str, low_keys: &str) -> Result<()> {
    let db = &scenario.name;
    scenario.configure(|config| {
        config.pipeline_keys = pipeline_keys.into();
        config.table_keys = format!("[[pipelines.{db}.tables]]\nfrom = '{db}.low'\nweight = 1\n{low_keys}");
    })
}

fn crash_after_a_lane(scenario: &Scenario) -> Result<()> {
    let run = scenario.lontra.spawn_with(CATCH_UP, &[("FAILPOINTS", "after-lane=return")])?.wait()?;
    ensure!(run.status.signal().is_some(), "expected a crash, but lontra {run}");
    ensure!(scenario.target_column(HIGH_WITHOUT_LOW)? == ["0"], "a higher weight is visible first");
    Ok(())
}

#[test]
fn a_split_transaction_is_applied_once_across_crashes_and_changes_of_config() -> Result<()> {
    let scenario = Scenario::shared(SCHEMA)?;
    scenario.catch_up()?;
    let mask = "plugins = [{ use = 'mask', config = { columns = { v = 'redact' } } }]";
    let rows = "SELECT (SELECT COUNT(*) FROM low) + (SELECT COUNT(*) FROM high) + (SELECT COUNT(*) FROM keyless)";
    // Under 8MiB it is a huge transaction, which is split page by page.
    for (round, (first, second, last)) in [
        ("", "lanes = 3", "split_transactions = true\nlanes = 7"),
        ("", "memory = '8MiB'", "memory = '8MiB'"),
        ("memory = '8MiB'", "lanes = 2", "lanes = 1"),
    ]
    .into_iter()
    .enumerate()
    {
        let numbers = format!("FROM n WHERE i DIV 3000 = {round}");
        scenario.on_source(&format!(
            "BEGIN; INSERT INTO high SELECT i, NULL {numbers}; INSERT INTO keyless SELECT i % 7 {numbers};
             INSERT INTO low SELECT i, NULL {numbers}; COMMIT"
        ))?;
        for (keys, low_keys) in [(first, ""), (second, mask)] {
            weighted(&scenario, &format!("split_transactions = true\n{keys}"), low_keys)?;
            crash_after_a_lane(&scenario)?;
            let applied = scenario.target_column(rows)?[0].parse::<usize>()? - round * 9000;
            assert!(applied > 0 && (applied < 9000 || keys == second), "{applied} rows in round {round}");
        }
        weighted(&scenario, last, "")?;
        scenario.catches_up_exactly()?;
        assert_eq!(scenario.lontra.status()?["healed"], 0, "a row was applied twice, and then healed");
    }
    Ok(())
}

#[test]
fn weights_order_whole_transactions_and_keep_deletes_together() -> Result<()> {
    let scenario = Scenario::shared(SCHEMA)?;
    weighted(&scenario, "", "")?;
    scenario.catch_up()?;
    let insert = |part: u32| {
        let numbers = format!("SELECT i, 'v' FROM n WHERE i DIV 500 = {part}");
        format!("INSERT INTO low {numbers}; INSERT INTO high {numbers};")
    };
    let delete = "BEGIN; DELETE FROM high; DELETE FROM low; COMMIT".to_owned();
    for (keys, sql, held) in [("", (0..6).map(insert).collect(), "low"), ("split_transactions = true", delete, "high")]
    {
        weighted(&scenario, keys, "")?;
        scenario.on_source(&sql)?;
        let mut holder = scenario.target.connect_to(&scenario.name)?;
        holder.run(&format!("LOCK TABLES {held} READ"))?;
        let daemon = scenario.lontra.spawn(CATCH_UP)?;
        wait_until("a lane waits", || Ok(blocked(&scenario.target, &scenario.name)? > 0))?;
        assert_eq!(scenario.target_column(HIGH_WITHOUT_LOW)?, ["0"]);
        drop(holder);
        daemon.wait()?.success()?;
        scenario.same()?;
    }
    Ok(())
}
