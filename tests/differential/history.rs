//! One session on the source, which runs what a seed dictates and keeps the script.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use testbed::Connection;

use super::catalog::{self, Charset, Table};
use super::definitions::Definitions;
use super::dice::Dice;
use super::values::Values;
use super::writes::Writes;

const SYNTAX_ERROR: &str = "ERROR 1064 ";
const STRICT: &[&str] = &["DEFAULT", "DEFAULT", "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,TIME_TRUNCATE_FRACTIONAL'"];
const LAX: &[&str] = &["''", "'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'"];

pub struct History<'a> {
    source: Connection,
    random: Rng,
    definitions: Definitions<'a>,
    values: Values<'a>,
    tables: Vec<Table>,
    /// What has run, with refused statements as comments.
    pub script: String,
    pub writes: Tally,
    pub ddl: Tally,
    /// As the source counts them, rolled back or not.
    pub rows_changed: u64,
}

/// MySQL has bugs of its own, and a seed that meets one says nothing about Lontra.
#[derive(Debug)]
pub struct SourceCrashed;

impl fmt::Display for SourceCrashed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the source crashed on the script's last statement")
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub accepted: u64,
    pub refused: u64,
}

impl Tally {
    fn count(&mut self, accepted: bool) {
        *(if accepted { &mut self.accepted } else { &mut self.refused }) += 1;
    }
}

impl<'a> History<'a> {
    pub fn new(source: Connection, charsets: &'a BTreeMap<String, Charset>, mut random: Rng, myisam: bool) -> Self {
        Self {
            source,
            definitions: Definitions { charsets, random: random.fork(), myisam, names_used: 0 },
            values: Values { charsets, lax: false, key_space: 0 },
            random,
            tables: Vec::new(),
            script: String::new(),
            writes: Tally::default(),
            ddl: Tally::default(),
            rows_changed: 0,
        }
    }

    /// The script so far then makes the same tables on another server.
    pub fn create_tables(&mut self) -> Result<()> {
        self.require("CREATE TABLE marks (n INT)")?;
        while self.tables.len() < 6 {
            let create = self.definitions.create_table();
            self.define(&create)?;
        }
        for _ in 0..self.random.u8(..4) {
            if let Some(alter) = self.definitions.add_foreign_key(&self.tables) {
                self.define(&alter)?;
            }
        }
        Ok(())
    }

    pub fn change_definition(&mut self) -> Result<()> {
        self.definitions.change(&self.tables).map_or(Ok(()), |ddl| self.define(&ddl))
    }

    /// Draws the session's settings afresh.
    pub fn change_settings(&mut self) -> Result<()> {
        let random = &mut self.random;
        self.values.lax = random.one_in(3);
        let settings = format!(
            "SET sql_mode = {}, binlog_row_image = {}, binlog_row_value_options = '{}', \
             binlog_transaction_compression = {}, foreign_key_checks = {}, time_zone = '{}', timestamp = {}.{:06}",
            random.pick(if self.values.lax { LAX } else { STRICT }),
            random.pick(&["FULL", "FULL", "FULL", "MINIMAL", "NOBLOB"]),
            random.pick(&["", "PARTIAL_JSON"]),
            random.one_in(5),
            !random.one_in(12),
            random.pick(&["+00:00", "+09:30", "-03:00"]),
            random.u32(1_000_000_000..2_000_000_000),
            random.u32(..1_000_000),
        );
        self.require(&settings)
    }

    pub fn transact(&mut self) -> Result<()> {
        match self.random.u8(..20) {
            0..=10 => self.write(false),
            11..=17 => {
                self.require("BEGIN")?;
                self.transaction_body()?;
                let end = if self.random.one_in(10) { "ROLLBACK" } else { "COMMIT" };
                self.require(end)
            }
            _ => {
                let id = format!("'x{}'", self.random.u8(..3));
                self.require(&format!("XA START {id}"))?;
                self.transaction_body()?;
                self.require(&format!("XA END {id}"))?;
                if self.random.one_in(4) {
                    return self.require(&format!("XA COMMIT {id} ONE PHASE"));
                }
                self.require(&format!("XA PREPARE {id}"))?;
                // Another transaction commits between the two phases.
                self.mark(0)?;
                let end = if self.random.one_in(4) { "ROLLBACK" } else { "COMMIT" };
                self.require(&format!("XA {end} {id}"))
            }
        }
    }

    /// Adds a row to a keyless table that nothing else touches.
    pub fn mark(&mut self, n: u32) -> Result<()> {
        self.require(&format!("INSERT INTO marks VALUES ({n})"))
    }

    fn transaction_body(&mut self) -> Result<()> {
        let mut saved = false;
        for _ in 0..self.random.u8(1..=6) {
            match self.random.u8(..8) {
                0 => saved = self.attempt("SAVEPOINT s")?,
                1 | 2 if saved => self.require("ROLLBACK TO s")?,
                _ => self.write(true)?,
            }
        }
        Ok(())
    }

    fn write(&mut self, in_transaction: bool) -> Result<()> {
        let fit = |table: &&Table| (table.transactional || !in_transaction) && !table.writable().is_empty();
        let Some(table) = self.random.choice(self.tables.iter().filter(fit).collect::<Vec<_>>()) else { return Ok(()) };
        // Rows collide all the time in some tables, and seldom enough in others for lanes to part them.
        let key_space = [8, 40, 400][table.name.bytes().map(usize::from).sum::<usize>() % 3];
        for statement in (Writes { table, values: Values { key_space, ..self.values } }).next(&mut self.random) {
            let accepted = self.attempt(&statement)?;
            self.writes.count(accepted);
            if accepted {
                self.rows_changed += self.source.value::<u64>("SELECT GREATEST(ROW_COUNT(), 0)")?;
            }
        }
        Ok(())
    }

    fn define(&mut self, ddl: &str) -> Result<()> {
        let accepted = self.attempt(ddl)?;
        self.ddl.count(accepted);
        if accepted {
            self.tables = catalog::tables(&mut self.source)?;
        }
        Ok(())
    }

    fn require(&mut self, sql: &str) -> Result<()> {
        self.script += &format!("{sql};\n");
        self.source.run(sql)
    }

    /// Returns whether the source accepted it.
    fn attempt(&mut self, sql: &str) -> Result<bool> {
        let Err(error) = self.source.run(sql) else {
            self.script += &format!("{sql};\n");
            return Ok(true);
        };
        let reason = error.root_cause().to_string();
        self.script += &format!("-- {sql};\n-- {}\n", reason.escape_debug());
        ensure!(!reason.contains(SYNTAX_ERROR), "the generator wrote bad SQL: {sql}\n{reason}");
        // Fails if the connection was lost, which is no refusal.
        self.source.run("DO 0").context(SourceCrashed).map(|()| false)
    }
}
