//! DDL through views and fan-out, and the ways in which withheld values might escape.

use std::fs;
use std::process::Command;

use anyhow::Result;
use testbed::{Options, Server};

use crate::failpoints::crash;
use crate::harness::{CATCH_UP, Example, Scenario, servers};

/// Tables, logs and binlogs alike.
fn holds(server: &Server, text: &str) -> Result<bool> {
    let found = Command::new("grep").args(["-rqF", text]).arg(server.data_dir()).env("LC_ALL", "C").status()?;
    anyhow::ensure!(matches!(found.code(), Some(0 | 1)), "the search failed");
    Ok(found.success())
}

#[test]
fn the_examples_withheld_values_appear_nowhere_on_the_target_or_in_a_log() -> Result<()> {
    let example =
        Example::between(servers::source(), servers::own(Options::default())?, "withheld-columns", "club", "club")?;
    let mut said = String::new();
    let mut run = |code: i32, expected: &str| -> Result<()> {
        let run = example.spawn(CATCH_UP)?.wait()?.exit_code(code)?;
        assert!(run.log.contains(expected), "lontra {run}");
        said += &format!("{run}{}", example.spawn(&["status", "--json"])?.wait()?);
        Ok(())
    };
    let edit = |old: &str, new: &str| -> Result<()> {
        Ok(fs::write(example.lontra.folder().join("lontra.toml"), example.read("lontra.toml")?.replacen(old, new, 1))?)
    };
    example.on_source("source.sql")?;
    example.on_target("target.sql")?;
    run(0, "")?;
    example.on_source("members.sql")?;
    run(0, "")?;

    example.target.run("ALTER TABLE club.members MODIFY city VARCHAR(8)")?;
    example.source.run("INSERT INTO club.members VALUES (3, 'Member Three', '000000200002025678', '555-0100-666', 1, 'Shijiazhuang', NULL)")?;
    run(1, "city")?;
    example.target.run("ALTER TABLE club.members MODIFY city VARCHAR(20)")?;

    example.on_source("copy-table.sql")?;
    run(1, "`id_number`, which is withheld")?;
    edit("start =", "skip = ['club.members_backup']\nstart =")?;
    example.on_source("rename-column.sql")?;
    run(1, "`phone` is renamed to `mobile`")?;
    edit("\"phone\"", "\"phone\", \"mobile\"")?;
    example.on_source("rename-table.sql")?;
    run(1, "other plugins")?;
    let config = example.read("lontra.toml")?;
    let entry = config.split("[[pipelines.overseas.tables]]").nth(1).unwrap_or_default();
    edit(entry, &format!("{entry}[[pipelines.overseas.tables]]{}", entry.replace("club.members", "club.people")))?;
    run(0, "")?;

    let people = "SELECT id, name, level, city, joined FROM club.people ORDER BY id";
    let expected: Vec<(u32, String, u32, String, Option<String>)> = example.source.connect()?.rows(people)?;
    let arrived: Vec<(u32, String, u32, String, Option<String>)> =
        example.target.connect()?.rows("TABLE club.people")?;
    assert_eq!((arrived.len(), arrived), (3, expected));
    assert!(example.target.value::<bool>("SELECT COUNT(*) FROM club.audit_log WHERE after_row LIKE '%Suzhou%'")?);

    example.target.stop()?;
    assert!(holds(&example.target, "Shijiazhuang")?, "the search misses a value that passes");
    for withheld in ["555-0100", "000000199001011234", "000000198512127890", "000000200002025678"] {
        assert!(!holds(&example.target, withheld)?, "`{withheld}` reached the target");
        assert!(!said.contains(withheld), "`{withheld}` is in the output:\n{said}");
    }
    Ok(())
}

#[test]
fn each_target_of_a_fan_out_gets_ddl_through_its_own_view_once() -> Result<()> {
    let scenario = Scenario::shared("")?;
    let name = &scenario.name;
    scenario.configure(|config| {
        config.from = format!("{name}.t");
        config.table_keys = format!(
            "to = '{name}.inside'\n[[pipelines.{name}.tables]]\nfrom = '{name}.t'\nto = '{name}.outside'\n\
             exclude = ['phone']\nrename = {{ a = 'b' }}\n\
             plugins = [{{ use = 'mask', config = {{ key = 'k', columns = {{ pin = 'hash', ssn = 'hash' }} }} }}]"
        );
    })?;
    scenario.catch_up()?;
    scenario.on_source(
        "CREATE TABLE t (id INT PRIMARY KEY, phone CHAR(9) NOT NULL, pin INT UNIQUE, ssn CHAR(11), a INT,
           twice INT AS (a * 2), KEY (phone), CONSTRAINT positive CHECK (a > 0));
         INSERT INTO t (id, phone, pin, ssn, a) VALUES (1, '555-0100', 1234, '000-00-0000', 4);
         ALTER TABLE t ADD c INT DEFAULT 3 AFTER phone, DROP KEY phone, ADD KEY (a, phone)",
    )?;
    for point in ["after-ddl=return", "after-ddl=return", "before-ddl=return", "after-ddl=return", "after-ddl=return"] {
        crash(&scenario, point)?;
    }
    scenario.catch_up()?;
    let row =
        |columns: &str, table: &str| scenario.target_column(&format!("SELECT CONCAT_WS(' ', {columns}) FROM {table}"));
    assert_eq!(row("phone, c, pin, twice", "inside")?, ["555-0100 3 1234 8"]);
    assert_eq!(row("c, LENGTH(pin), LENGTH(ssn), b, twice", "outside")?, ["3 64 64 4 8"]);
    let listed =
        "SELECT column_name FROM information_schema.columns WHERE table_schema = '{db}' AND table_name = 'outside'";
    assert_eq!(
        scenario.target_column(&format!("{listed} ORDER BY ordinal_position"))?,
        ["id", "c", "pin", "ssn", "b", "twice"]
    );

    // The config names the column, so neither target is touched until it no longer does.
    scenario.on_source("ALTER TABLE t DROP phone, DROP c")?;
    scenario.fails_to_catch_up(&["`phone`"])?;
    let config = fs::read_to_string(scenario.lontra.folder().join("lontra.toml"))?;
    scenario.lontra.configure(&config.replace("exclude = ['phone']", ""))?;
    scenario.catch_up()?;
    assert_eq!(
        scenario.target_column(&format!("{listed} ORDER BY ordinal_position"))?,
        ["id", "pin", "ssn", "b", "twice"]
    );
    Ok(())
}

#[test]
fn a_filters_column_cannot_trade_its_name() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, secret INT, other INT)")?;
    scenario.configure(|config| config.table_keys = "where = 'secret = 0'".into())?;
    scenario.catch_up()?;
    scenario.on_source("ALTER TABLE t RENAME COLUMN secret TO other, RENAME COLUMN other TO secret")?;
    scenario.fails_to_catch_up(&["a filter may read it"]).map(drop)
}

#[test]
fn columns_that_trade_names_pause_even_if_ddl_is_ignored() -> Result<()> {
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, phone TEXT, note TEXT)")?;
    scenario.configure(|config| {
        (config.pipeline_keys, config.table_keys) = ("ddl = 'ignore'".into(), "exclude = ['phone']".into())
    })?;
    scenario.catch_up()?;
    scenario.on_source(
        "ALTER TABLE t RENAME COLUMN phone TO note, RENAME COLUMN note TO phone; INSERT INTO t VALUES (1, 'a', 'b')",
    )?;
    scenario.fails_to_catch_up(&["would pass as `note`"]).map(drop)
}
