//! Every other test trusts the comparison to see a difference, and the servers to go away.

use std::env;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use testbed::{Options, Server, compare, wait_until};

/// A column, and two lists of rows for it that a careless comparison would take for equal.
const NEAR_MISSES: &[(&str, &str, &str)] = &[
    ("INT", "(1), (1), (2)", "(1), (2), (2)"),
    ("INT INVISIBLE, other INT", "(1)", "(2)"),
    ("FLOAT", "(1.0000001)", "(1.0000002)"),
    ("DOUBLE", "(0e0)", "(-0e0)"),
    ("VARCHAR(9)", "('a')", "('A')"),
    ("VARCHAR(9)", "('a')", "('a ')"),
    ("VARCHAR(9)", "(NULL)", "('NULL')"),
    ("VARCHAR(9) CHARSET cp932", "(X'8790')", "(X'81E0')"),
    ("BLOB", "(CONCAT(REPEAT('x', 999), 'a'))", "(CONCAT(REPEAT('x', 999), 'b'))"),
    ("ENUM('', 'a')", "('')", "('no member')"),
    ("TIMESTAMP(6)", "('2020-01-01 00:00:00.000001')", "('2020-01-01 00:00:00.000002')"),
    ("JSON", "(JSON_ARRAY(JSON_OBJECT('a\"', 0.5)))", "(JSON_ARRAY(JSON_OBJECT('a\"', 0.5e0)))"),
    ("JSON", "(JSON_OBJECT('', DATE'2020-01-01'))", "(JSON_OBJECT('', '2020-01-01'))"),
    ("JSON", "(JSON_ARRAY(1.7976931348623157e308))", "(JSON_ARRAY(1.7976931348623155e308))"),
    ("POINT", "(POINT(1, 1))", "(ST_SRID(POINT(1, 1), 3857))"),
];

#[test]
fn the_comparison_tells_near_misses_apart_and_ignores_only_counters() -> Result<()> {
    let server = Server::start(Options::default())?;
    let same = |left: &str, right: &str| -> Result<bool> {
        for (database, sql) in [("l", left), ("r", right)] {
            server.run(&format!("DROP DATABASE IF EXISTS {database}; CREATE DATABASE {database}"))?;
            server.script(database, &format!("SET sql_mode = ''; {sql}"))?;
        }
        match compare::same(&server, "l", &server, "r") {
            Err(error) if error.to_string().starts_with("the target differs") => Ok(false),
            other => other.map(|()| true),
        }
    };
    for (column, one, other) in NEAR_MISSES {
        let [one, other] =
            [one, other].map(|rows| format!("CREATE TABLE t (c {column}); INSERT INTO t (c) VALUES {rows}"));
        assert!(same(&one, &one)?, "{one}");
        assert!(!same(&one, &other)?, "{one} and {other}");
    }
    let table = "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)";
    assert!(same(table, &format!("{table} AUTO_INCREMENT = 70"))?);
    assert!(!same(table, &format!("{table} COMMENT 'AUTO_INCREMENT=70'"))?);
    assert!(!same(table, &format!("{table}; CREATE TABLE u LIKE t"))?);
    assert!(!same(table, "")?);
    assert!(server.run("DO 1; SELECT 1; SELECT missing").is_err());
    Ok(())
}

#[test]
fn a_server_and_its_folder_go_when_their_owner_is_killed() -> Result<()> {
    const OWNER: &str = "TESTBED_OWNER";
    if env::var_os(OWNER).is_some() {
        let server = Server::start(Options::default())?;
        eprintln!("owns {} {}", server.port(), server.data_dir().display());
        // Until the test that started this process kills it, or ends.
        std::io::stdin().read_line(&mut String::new())?;
        return Ok(());
    }
    let mut owner = Command::new(env::current_exe()?);
    owner.args(["--nocapture", "their_owner_is_killed"]).env(OWNER, "1");
    let mut owner = owner.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(owner.stderr.take().context("no pipe")?).lines().map_while(Result::ok);
    let owned = lines.find_map(|line| Some(line.strip_prefix("owns ")?.to_owned())).context("the owner failed")?;
    let (port, folder) = owned.split_once(' ').context("no folder")?;
    let listening = || TcpStream::connect(format!("127.0.0.1:{port}")).is_ok();
    assert!(listening() && Path::new(folder).exists());

    owner.kill()?;
    owner.wait()?;
    wait_until("both are gone", || Ok(!listening() && !Path::new(folder).exists()))
}
