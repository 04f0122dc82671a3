//! SQL as the server's administrator.

use std::fmt;
use std::fs::File;
use std::io::{Seek, Write};

use anyhow::{Context, Result, bail};
use mysql::prelude::{FromRow, Queryable};
use mysql::{Conn, OptsBuilder};

use super::{Flavor, Server};
use crate::tools;

pub struct Connection(pub(crate) Conn);

impl Connection {
    /// Runs statements separated by semicolons.
    pub fn run(&mut self, sql: &str) -> Result<()> {
        let mut run_all = || -> mysql::Result<()> {
            let mut results = self.0.query_iter(sql)?;
            // An error in a later statement shows only when its result is read.
            while let Some(mut result) = results.iter() {
                result.try_for_each(|row| row.map(drop))?;
            }
            Ok(())
        };
        run_all().with_context(|| format!("in {sql:.300}"))
    }

    pub fn rows<T: FromRow>(&mut self, sql: &str) -> Result<Vec<T>> {
        let rows = self.0.query_opt(sql).with_context(|| format!("in {sql:.300}"))?;
        Ok(rows.into_iter().collect::<Result<_, _>>()?)
    }

    /// The first row.
    pub fn value<T: FromRow>(&mut self, sql: &str) -> Result<T> {
        self.rows(sql)?.into_iter().next().with_context(|| format!("no row from {sql}"))
    }
}

/// The server answered a script with an SQL error.
#[derive(Debug)]
pub struct Refused(pub String);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

impl Server {
    pub fn connect(&self) -> Result<Connection> {
        let options = OptsBuilder::new().socket(self.socket().to_str()).user(Some("root"));
        Ok(Connection(Conn::new(options.init(vec!["SET NAMES utf8mb4"]))?))
    }

    pub fn connect_to(&self, database: &str) -> Result<Connection> {
        let mut connection = self.connect()?;
        connection.0.select_db(database)?;
        Ok(connection)
    }

    /// [`Connection::run`] on a new connection.
    pub fn run(&self, sql: &str) -> Result<()> {
        self.connect()?.run(sql)
    }

    /// [`Connection::value`] on a new connection.
    pub fn value<T: FromRow>(&self, sql: &str) -> Result<T> {
        self.connect()?.value(sql)
    }

    /// Feeds a script to the `mysql` client, comments included. An SQL error comes back as [`Refused`].
    pub fn script(&self, database: &str, script: &str) -> Result<()> {
        let mut input: File = tempfile::tempfile()?;
        input.write_all(script.as_bytes())?;
        input.rewind()?;
        let mut client = tools::mysql_client()?;
        client.args(["--no-defaults", "--no-login-paths", "-uroot", "--comments", "--default-character-set=utf8mb4"]);
        let output = client.arg("--socket").arg(self.socket()).arg(database).stdin(input).output()?;

        let complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let code = complaint.strip_prefix("ERROR ").and_then(|rest| rest.split(' ').next()?.parse::<u32>().ok());
        match code {
            _ if output.status.success() => Ok(()),
            // The 2000s are the client's own errors, such as a lost connection.
            Some(..2000 | 3000..) => bail!(Refused(complaint)),
            _ => bail!("the mysql client failed: {complaint}"),
        }
    }

    /// The file and offset at which the binlog now ends.
    pub fn binlog_end(&self) -> Result<(String, u64)> {
        let row: mysql::Row = self.value(match self.flavor() {
            Flavor::MySql84 | Flavor::MySql96 => "SHOW BINARY LOG STATUS",
            _ => "SHOW MASTER STATUS",
        })?;
        row.get(0).zip(row.get(1)).context("the server has no binlog position")
    }

    pub fn gtid_executed(&self) -> Result<String> {
        self.value("SELECT REPLACE(@@GLOBAL.gtid_executed, '\\n', '')")
    }

    /// Points MySQL's own replication at `primary`, by GTID. `START REPLICA` sets it going.
    pub fn become_replica_of(&self, primary: &Self) -> Result<()> {
        let account = primary.account("replica", &["REPLICATION SLAVE ON *.*".into()])?;
        self.run(&format!(
            "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {}, SOURCE_USER = '{}', \
             SOURCE_PASSWORD = '{}', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1",
            account.port, account.user, account.password
        ))
    }

    /// Waits until this replica has applied all that `primary` holds.
    pub fn catch_up_with(&self, primary: &Self) -> Result<()> {
        let wait = format!("SELECT WAIT_FOR_EXECUTED_GTID_SET('{}', 1)", primary.gtid_executed()?);
        let mut connection = self.connect()?;
        while connection.value(&wait)? {
            let status: mysql::Row = connection.value("SHOW REPLICA STATUS")?;
            for column in ["Last_IO_Error", "Last_SQL_Error"] {
                if let Some(error) = status.get::<String, _>(column).filter(|error| !error.is_empty()) {
                    bail!("the replica failed: {error}");
                }
            }
        }
        Ok(())
    }
}
