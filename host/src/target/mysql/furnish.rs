//! Makes a target's tables ready for a copy, and finishes them after it. Each step may be repeated.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::claim::{DDL_SLOT, FIRST_BUILDER_SLOT, Fence};
use super::define;
use crate::change::{Ddl, TableName};
use crate::error::Result;
use crate::mysql::catalog::show_create;
use crate::mysql::{Session, quote_table};

/// An index that is not unique, with its name and its first column.
static PLAIN_INDEX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^KEY (`(?:[^`]|``)+`) \((`(?:[^`]|``)+`)").expect("the pattern is constant"));

#[derive(Clone)]
pub struct Furnisher(pub(super) Arc<Fence>);

/// The columns, indexes and constraints of a table, as the server prints them.
async fn elements(session: &mut Session, table: &TableName) -> Result<Option<Vec<String>>> {
    let definition = show_create(session, &format!("TABLE {}", quote_table(table))).await?;
    let element = |line: &str| Some(line.strip_prefix("  ")?.trim_end_matches(',').to_owned());
    Ok(definition.map(|text| text.lines().filter_map(element).collect()))
}

fn index_name(definition: &str) -> Option<&str> {
    Some(PLAIN_INDEX.captures(definition)?.get(1)?.as_str())
}

impl Furnisher {
    /// How many tables can have their indexes built at once.
    pub const BUILDERS: usize = 4;

    async fn connect(&self, slot: usize) -> Result<Session> {
        let mut session = self.0.connect(slot).await?;
        self.0.check(&mut session).await.map(|()| session)
    }

    pub async fn create(&self, ddl: &Ddl) -> Result<()> {
        define::run(&mut self.connect(DDL_SLOT).await?, ddl).await
    }

    pub async fn empty(&self, table: &TableName) -> Result<()> {
        self.connect(DDL_SLOT).await?.run(&format!("SET foreign_key_checks = 0; TRUNCATE {}", quote_table(table))).await
    }

    /// The indexes that are quicker to build once the rows are there. It is all or none, so that they keep their order.
    pub async fn deferrable_indexes(&self, table: &TableName) -> Result<Vec<String>> {
        let elements = elements(&mut self.connect(DDL_SLOT).await?, table).await?.unwrap_or_default();
        let counts =
            |column: &str| elements.iter().any(|line| line.starts_with(column) && line.contains(" AUTO_INCREMENT"));
        let must_stay = |line: &String| match PLAIN_INDEX.captures(line) {
            Some(index) => counts(&index[2]) || line.contains(",("),
            None => {
                ["KEY ", "SPATIAL ", "FULLTEXT ", "VECTOR "].iter().any(|kind| line.starts_with(kind))
                    || line.contains(" FOREIGN KEY (")
            }
        };
        let defers = !elements.iter().any(must_stay);
        Ok(elements.iter().filter(|line| defers && PLAIN_INDEX.is_match(line)).cloned().collect())
    }

    pub async fn drop_indexes(&self, table: &TableName, definitions: &[String]) -> Result<()> {
        let drops: Vec<_> =
            definitions.iter().filter_map(|index| Some(format!("DROP KEY {}", index_name(index)?))).collect();
        self.connect(DDL_SLOT).await?.run(&format!("ALTER TABLE {} {}", quote_table(table), drops.join(", "))).await
    }

    /// Adds those that the table lacks, in one pass that lets its writers go on. `builder` is below [`Self::BUILDERS`].
    pub async fn add_indexes(&self, builder: usize, table: &TableName, definitions: &[String]) -> Result<()> {
        let mut session = self.connect(FIRST_BUILDER_SLOT + builder).await?;
        let Some(elements) = elements(&mut session, table).await? else { return Ok(()) };
        let is_missing = |index: &&String| elements.iter().all(|line| index_name(line) != index_name(index));
        let adds: Vec<_> = definitions.iter().filter(is_missing).map(|index| format!("ADD {index}")).collect();
        if adds.is_empty() {
            return Ok(());
        }
        session.run(&format!("ALTER TABLE {} {}", quote_table(table), adds.join(", "))).await
    }
}
