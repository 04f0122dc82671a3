use anyhow::Result;
use testbed::{Finished, wait_until};

use super::{MASK, copied, fill, verify};
use crate::harness::Scenario;

fn resync(scenario: &Scenario, table: &str, args: &[&str]) -> Result<Finished> {
    scenario.lontra.run(&[&["resync", &format!("{}.{table}", scenario.name)], args].concat())
}

#[test]
fn a_resync_rewrites_a_stale_table_and_clears_it_from_the_status() -> Result<()> {
    let schema = "CREATE TABLE t (email VARCHAR(64) PRIMARY KEY, id INT);";
    let scenario = copied(&format!("{schema} {}", fill("t", 30, "CONCAT('user', i), i")), MASK)?;
    let emails = || scenario.target_column("SELECT email FROM t");
    let (before, stale) =
        (emails()?, || Ok::<_, anyhow::Error>(scenario.lontra.status()?["plugins"]["stale_tables"].take()));
    scenario
        .configure(|config| config.table_keys = format!("where = 'id <= 20'\n{}", MASK.replace("first", "second")))?;
    let daemon = scenario.follow()?;
    wait_until("the table is stale", || Ok(stale()?[0].is_string()))?;

    resync(&scenario, "t", &["--where", "id = 1"])?.success()?;
    assert!(stale()?[0].is_string());
    let run = resync(&scenario, "t", &[])?.success()?;
    assert!(run.stdout.contains("removed 29 extra"), "lontra {run}");
    assert_eq!(scenario.target_ids()?, Vec::from_iter(1..=20));
    assert!(emails()?.iter().all(|email| !before.contains(email)));
    verify(&scenario, &[], 0)?;

    scenario.on_source("DELETE FROM t WHERE id = 1")?;
    wait_until("the daemon goes on", || Ok(scenario.target_ids()?.len() == 19))?;
    daemon.terminate()?.success()?;
    assert_eq!(stale()?, serde_json::json!([]));
    Ok(())
}

#[test]
fn a_condition_limits_a_resync_and_can_do_nothing_else() -> Result<()> {
    let scenario =
        copied(&[crate::harness::TABLES, &fill("t", 6, "i, 'right'"), &fill("keyless", 3, "i")].concat(), "")?;
    scenario.on_target("UPDATE t SET v = 'wrong'; INSERT INTO t VALUES (0, ''), (9, ''); UPDATE keyless SET n = 0")?;
    let values = || {
        Ok::<_, anyhow::Error>(scenario.target_column("SELECT CONCAT(id, LEFT(v, 1)) FROM t ORDER BY id")?.join(" "))
    };
    resync(&scenario, "t", &["--where", "id < 3"])?.success()?;
    assert_eq!(values()?, "1r 2r 3w 4w 5w 6w 9");
    // These rows meet it on the target alone, and the source still has them.
    resync(&scenario, "t", &["--where", "v = 'wrong'"])?.success()?;
    assert_eq!(values()?, "1r 2r 3w 4w 5w 6w 9");

    let db = &scenario.name;
    scenario.source.script(
        db,
        &format!(
            "SET sql_log_bin = 0; GRANT EXECUTE, DELETE ON {db}.* TO {db}_reader;\nDELIMITER //\n\
         CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM keyless; RETURN 1; END//"
        ),
    )?;
    for condition in [format!("1; DELETE FROM {db}.t"), "1) OR (1".into(), "no_column".into(), format!("{db}.wipe()")] {
        let run = resync(&scenario, "t", &["--where", &condition])?;
        assert!(!run.status.success() && run.log.contains("help:"), "lontra {run}");
    }
    assert_eq!(scenario.source.value::<u32>(&format!("SELECT COUNT(*) FROM {db}.t, {db}.keyless"))?, 18);
    resync(&scenario, "keyless", &["--where", "n = 1"])?.exit_code(2)?;
    resync(&scenario, "nothing", &[])?.exit_code(2)?;
    resync(&scenario, "*", &[])?.success()?;
    scenario.same()
}
