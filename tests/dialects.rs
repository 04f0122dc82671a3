//! Rows between MySQL and MariaDB, whose definitions never compare equal. `--all-servers` runs these.

use anyhow::Result;
use testbed::Flavor::{MariaDb, MySql84};
use testbed::{Options, Server};

use crate::harness::{Scenario, servers};

fn rows(server: &Server, database: &str) -> Result<Vec<String>> {
    let columns = "id, u, d, f, UNIX_TIMESTAMP(at), HEX(s), HEX(b), e, JSON_EXTRACT(j, '$.k[1]'), added";
    server.connect_to(database)?.rows(&format!("SELECT CAST(CONCAT_WS('|', {columns}) AS CHAR) FROM t ORDER BY id"))
}

#[test]
#[ignore = "run by `cargo xtask test --all-servers`"]
fn all_servers_exchange_rows_and_plain_ddl_across_the_two_dialects() -> Result<()> {
    for (source, target) in [(MySql84, MariaDb), (MariaDb, MySql84)] {
        let scenario = Scenario::between(
            servers::own(Options { flavor: source, ..servers::source_options() })?,
            servers::own(Options { flavor: target, ..servers::target_options() })?,
            // A new table takes this collation, and each server's default is unknown to the other.
            "ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci;
             CREATE TABLE t (id INT PRIMARY KEY, u BIGINT UNSIGNED, d DECIMAL(9, 3), f DOUBLE, at TIMESTAMP(3) NULL,
                             s VARCHAR(9), b BLOB, e ENUM('x', 'y'), j JSON)",
        )?;
        scenario.catch_up()?;
        scenario.on_source(
            r#"INSERT INTO t VALUES (1, 18446744073709551615, -1.5, 0.1, '2020-02-29 01:02:03.456', '🦦''', X'00FF', 'y',
                                     '{"k": [1, "é"]}'), (2, 0, 0, 0, NULL, '', '', 'x', NULL);
               CREATE TABLE made (id INT PRIMARY KEY, s VARCHAR(9)); INSERT INTO made VALUES (1, '水');
               ALTER TABLE t ADD added INT DEFAULT 4;
               UPDATE t SET u = id, j = '{"k": [0, 2]}'"#,
        )?;
        scenario.catch_up()?;
        assert_eq!(rows(&scenario.target, &scenario.name)?, rows(&scenario.source, &scenario.name)?);
        assert_eq!(scenario.target_column("SELECT s FROM made")?, ["水"]);
    }
    Ok(())
}
