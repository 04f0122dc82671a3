//! The standard `mask` plugin, from the binlog to the target.

use std::fs;
use std::process::Command;

use anyhow::Result;
use testbed::Server;

use crate::harness::{CATCH_UP, Scenario};

const PEOPLE: &str =
    "CREATE TABLE people (id INT PRIMARY KEY, email VARCHAR(64), ssn VARCHAR(11), card VARCHAR(19), city VARCHAR(20))";
const MASK: &str = r#"plugins = [{ use = "mask", config = { key = "Jefe", columns = { email = "hash", ssn = "redact", card = { keep_last = 4 } } } }]"#;

/// With the key above, test case 2 of RFC 4231.
const EMAIL: &str = "what do ya want for nothing?";
const EMAIL_HASH: &str = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
const SSN: &str = "078-05-1120";
const CARD: &str = "4012888888881881";
const LATER_CARD: &str = "5105105105105100";

fn masked() -> Result<Scenario> {
    let scenario = Scenario::shared(PEOPLE)?;
    scenario.configure(|config| config.table_keys = MASK.into())?;
    scenario.catch_up()?;
    scenario.on_source(&format!("INSERT INTO people VALUES (1, '{EMAIL}', '{SSN}', '{CARD}', 'Porto')"))?;
    Ok(scenario)
}

/// The binlog holds every row that was ever written to the server, Lontra's own state included.
pub fn was_ever_written(server: &Server, text: &str) -> Result<bool> {
    let mut grep = Command::new("grep");
    Ok(grep.args(["-rqF", "--include=binlog.0*", text]).arg(server.data_dir()).env("LC_ALL", "C").status()?.success())
}

fn assert_withheld(scenario: &Scenario, said: &str) -> Result<()> {
    assert!(was_ever_written(&scenario.source, CARD)?, "the search finds nothing, even on the source");
    for clear in [EMAIL, SSN, CARD, LATER_CARD] {
        assert!(!was_ever_written(&scenario.target, clear)?, "`{clear}` reached the target");
        assert!(!said.contains(clear), "`{clear}` is in the output:\n{said}");
    }
    Ok(())
}

#[test]
fn values_arrive_masked_and_the_clear_ones_reach_neither_target_nor_log() -> Result<()> {
    let scenario = masked()?;
    let people = || {
        let cells = "QUOTE(email), QUOTE(ssn), QUOTE(card), city";
        scenario.target_column(&format!("SELECT CONCAT_WS(' ', {cells}) FROM people ORDER BY id"))
    };
    let catch_up = || scenario.lontra.spawn_with(CATCH_UP, &[("RUST_LOG", "lontra=trace")])?.wait()?.success();

    scenario.on_source("INSERT INTO people VALUES (2, NULL, NULL, NULL, 'Faro')")?;
    let inserts = catch_up()?;
    assert_eq!(people()?, [&format!("'{EMAIL_HASH}' '***' '************1881' Porto"), "NULL NULL NULL Faro"]);

    scenario.on_source(&format!(
        "UPDATE people SET card = '{LATER_CARD}', city = 'Braga'; DELETE FROM people WHERE id = 2"
    ))?;
    let updates = catch_up()?;
    assert_eq!(people()?, [format!("'{EMAIL_HASH}' '***' '************5100' Braga")]);

    assert_withheld(&scenario, &format!("{inserts}{updates}"))
}

#[test]
fn a_refused_row_shows_no_clear_value() -> Result<()> {
    let scenario = masked()?;
    scenario.on_target("ALTER TABLE people MODIFY city VARCHAR(2)")?;
    let run = scenario.fails_to_catch_up(&["city"])?;
    let (status, shown) = (scenario.lontra.status()?, scenario.command("skip", &[])?);
    assert_withheld(&scenario, &format!("{run}{status}{shown}"))
}

#[test]
fn no_row_passes_a_plugin_that_does_not_load() -> Result<()> {
    let scenario = masked()?;
    fs::write(scenario.lontra.folder().join("broken.wasm"), b"\0asm, but no more")?;
    scenario.configure(|config| config.table_keys = "plugins = [{ path = 'broken.wasm' }]".into())?;
    let run = scenario.lontra.run(CATCH_UP)?;
    assert!(matches!(run.status.code(), Some(1 | 2)) && run.log.contains("broken.wasm"), "lontra {run}");
    assert_withheld(&scenario, &run.log)
}
