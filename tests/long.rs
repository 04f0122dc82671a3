//! Soaks and huge inputs. `cargo xtask test --long` runs every ignored test outside `all_servers`.

use std::time::Duration;

use anyhow::Result;
use testbed::Options;

use crate::crashes;
use crate::harness::{CATCH_UP, Scenario, servers};

/// 262,144 rows of 8 KiB.
const TWO_GIB: &str = "INSERT INTO t
    WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 511), ids AS (SELECT a.i * 512 + b.i AS id FROM n a, n b)
    SELECT id, REPEAT(SHA2(id, 256), 128) FROM ids ORDER BY id";

/// Returns how many bytes the transaction took in the binlog.
fn two_gib_replicate_in_bounded_memory(settings: &str) -> Result<u64> {
    let roomy = |options: Options| options.arg("--innodb-buffer-pool-size=1G").arg("--innodb-redo-log-capacity=1G");
    let (source, target) = (roomy(servers::source_options()), roomy(servers::target_options()));
    let schema = "CREATE TABLE t (id INT PRIMARY KEY, v TEXT)";
    let scenario = Scenario::between(servers::own(source)?, servers::own(target)?, schema)?;
    scenario.catch_up()?;
    let (binlog, before) = scenario.source.binlog_end()?;
    scenario.on_source(&format!("{settings} {TWO_GIB}"))?;

    let run = scenario.lontra.spawn(CATCH_UP)?.wait_within(Duration::from_secs(1800))?.success()?;
    eprintln!("peak memory: {} MiB", run.peak_memory >> 20);
    assert!(run.peak_memory < 400 << 20);
    scenario.same()?;
    Ok(scenario.source.data_dir().join(binlog).metadata()?.len() - before)
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn a_2_gib_transaction_needs_under_400_mib() -> Result<()> {
    assert!(two_gib_replicate_in_bounded_memory("")? >= 2 << 30);
    Ok(())
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn a_compressed_2_gib_transaction_needs_under_400_mib() -> Result<()> {
    let logged = two_gib_replicate_in_bounded_memory("SET binlog_transaction_compression = ON;")?;
    assert!(logged < 1 << 30, "the source did not compress it");
    Ok(())
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn hundreds_of_kills_lose_and_repeat_nothing() -> Result<()> {
    crashes::survives_kills(300, 2)
}
