//! Advances the history over one statement, and says what it did to the mapped tables and databases.
//!
//! The history describes the source, so every method here revises it before anything that can refuse.

mod collation;
mod columns;
mod database;
mod table;

use std::sync::Arc;

use super::effect::{Effect, Event};
use super::lex::unreadable;
use super::parse::Action;
use super::{DatabaseDefaults, History, Mapping, Parsed, Revision};
use crate::change::{Statement, Table, TableName};
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Outcome {
    /// `None` if nothing mapped is touched. An error pauses the pipeline.
    pub event: Result<Option<Event>>,
    /// What it did to the history.
    pub revisions: Vec<Revision>,
    /// A mapped table now exists whose definition is unknown, and so is not in the history.
    pub lost_track: bool,
}

impl History {
    /// Always advances, whether or not the statement can be forwarded.
    pub fn apply(&mut self, parsed: &Parsed, statement: &Statement, mapping: &dyn Mapping) -> Outcome {
        let mut step = Step { history: self, parsed, statement, mapping, revisions: Vec::new(), lost_track: false };
        let event = step.run().map(|effects| {
            (!effects.is_empty()).then(|| Event { parsed: parsed.clone(), statement: statement.clone(), effects })
        });
        Outcome { event, revisions: step.revisions, lost_track: step.lost_track }
    }
}

struct Step<'a> {
    history: &'a mut History,
    parsed: &'a Parsed,
    statement: &'a Statement,
    mapping: &'a dyn Mapping,
    revisions: Vec<Revision>,
    lost_track: bool,
}

impl Step<'_> {
    fn run(&mut self) -> Result<Vec<Effect>> {
        self.check_spelling()?;
        if let Some(code) = self.parsed.failure {
            return self.give_up(code);
        }
        let effect = match &*self.parsed.action {
            Action::CreateTable(create) => return self.create_table(create),
            Action::AlterTable(alter) => self.alter_table(alter)?,
            Action::RenameTables(steps) => self.rename_tables(steps)?,
            Action::DropTables(names) => self.drop_tables(names, true),
            Action::Truncate(name) => self.truncate(name),
            Action::CreateDatabase { name, replace, if_missing, options } => {
                let mut effects = if *replace { self.drop_database(name) } else { Vec::new() };
                effects.extend(self.create_database(name, *if_missing, options)?);
                return Ok(effects);
            }
            Action::AlterDatabase(name, options) => self.alter_database(name, options)?,
            Action::DropDatabase(name) => return Ok(self.drop_database(name)),
        };
        Ok(effect.into_iter().collect())
    }

    fn named_tables(&self) -> Vec<TableName> {
        match &*self.parsed.action {
            Action::Truncate(name) => vec![name.clone()],
            _ => self.parsed.tables(),
        }
    }

    /// Nothing tells how far a failed statement came.
    fn give_up(&mut self, code: u16) -> Result<Vec<Effect>> {
        let mut names = self.named_tables();
        names.extend(self.parsed.dropped_database().into_iter().flat_map(|name| self.history.names_in(name)));
        names.retain(|name| self.mapping.follow(name).is_some());
        let Some(first) = names.first() else { return Ok(Vec::new()) };
        names.iter().for_each(|name| self.remove_table(name));
        self.lost_track = true;
        Err(Error::data(format!("a statement on {first} failed part of the way on the source, with error {code}"))
            .help("make the tables that it names the same on the target as on the source, then run `lontra skip`"))
    }

    /// A name that could not be decoded matches no entry, though the table that it stands for may.
    fn check_spelling(&mut self) -> Result<()> {
        let is_garbled = |name: &str| name.contains(char::REPLACEMENT_CHARACTER);
        let may_be_mapped = |name: &TableName| {
            is_garbled(&name.database) || (is_garbled(&name.table) && self.mapping.database(&name.database).is_some())
        };
        if self.named_tables().iter().any(may_be_mapped) || self.parsed.dropped_database().is_some_and(is_garbled) {
            self.lost_track = true;
            return Err(unreadable("a name in it cannot be decoded from the client's character set"));
        }
        Ok(())
    }

    fn revise(&mut self, revision: Revision) {
        self.revisions.push(revision.clone());
        self.history.revise(revision);
    }

    /// An equal definition keeps its `Arc`, and with it all that was compiled for it.
    fn set_table(&mut self, table: Arc<Table>) -> Arc<Table> {
        if let Some(known) = self.history.table(&table.name).filter(|known| **known == table) {
            return known.clone();
        }
        self.revise(Revision::Table(table.name.clone(), Some(table.clone())));
        table
    }

    fn remove_table(&mut self, name: &TableName) {
        if self.history.table(name).is_some() {
            self.revise(Revision::Table(name.clone(), None));
        }
    }

    /// Records what the source now has under `name`, if that is mapped.
    fn settle(&mut self, name: &TableName, table: Result<Table>) -> Result<Arc<Table>> {
        match (self.mapping.follow(name), table.map(|table| Arc::new(Table { name: name.clone(), ..table }))) {
            (None, table) => table,
            (Some(_), Ok(table)) => Ok(self.set_table(table)),
            (Some(_), Err(error)) => {
                self.remove_table(name);
                self.lost_track = true;
                Err(error)
            }
        }
    }

    fn set_database(&mut self, name: &str, defaults: Option<DatabaseDefaults>) {
        if self.history.database(name) != defaults.as_ref() {
            self.revise(Revision::Database(name.to_owned(), defaults));
        }
    }

    fn definition(&self, name: &TableName) -> Result<Arc<Table>> {
        self.history.table(name).cloned().ok_or_else(|| not_replicated(name))
    }

    fn check_readable(&self) -> Result<()> {
        self.parsed.obscurity.clone().map_or(Ok(()), Err)
    }
}

fn not_replicated(name: &TableName) -> Error {
    Error::data(format!("the statement needs {name}, which has not been replicated"))
        .help("bring the target's tables in line with the source's, rows included, then run `lontra skip`")
}
