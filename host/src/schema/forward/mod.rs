//! Decides what the target runs for a statement of the source.
//!
//! Each entry that a table follows gets a statement of its own. Where the entry passes the table as it is, that is
//! the source's text with other names. Otherwise it is put together again from the clauses that may pass.

mod alter;
mod column;
mod create;
mod key;
mod names;
mod piece;
mod present;
mod removal;
mod rename;
mod rollout;
mod stage;
mod view;
mod withheld;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use column::declare;
pub use present::catalog_statement;
pub use rollout::Debt;
pub use view::{Projection, Projector};
pub use withheld::suspected_backups;

use super::effect::{Creation, Effect};
use super::{History, Mapping, Outcome, Parsed, Revision};
use crate::change::{Ddl, Statement, Table, TableName};
use crate::error::Result;

/// The target's tables as it prints them now.
pub type Definitions = BTreeMap<TableName, Statement>;

pub struct Forwarded {
    /// An error pauses the pipeline.
    pub steps: Result<Vec<Ddl>>,
    /// They hold whether the steps run or are skipped.
    pub revisions: Vec<Revision>,
}

/// Follows the statements in the order in which the target gets them. Capture's own history is further on.
#[derive(Default)]
pub struct Forwarder {
    history: History,
    /// The tables that were created under its eyes, and have had no rows since.
    unused: BTreeSet<TableName>,
}

/// The work on one statement.
struct Job<'a> {
    /// As it is after the statement.
    history: &'a mut History,
    unused: &'a BTreeSet<TableName>,
    mapping: &'a dyn Mapping,
    projector: &'a mut dyn Projector,
    definitions: &'a Definitions,
    parsed: &'a Parsed,
    statement: &'a Statement,
    revisions: Vec<Revision>,
    /// The debts that a table has paid or lost.
    released: Vec<Debt>,
}

impl Forwarder {
    pub fn new(history: History) -> Self {
        Self { history, unused: BTreeSet::new() }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// Call it before any rows of the table go to the target.
    pub fn note_rows(&mut self, table: &TableName) {
        self.unused.remove(table);
    }

    /// The target's tables whose definitions [`Self::forward`] needs.
    pub fn consults(outcome: &Outcome, mapping: &dyn Mapping, projector: &mut dyn Projector) -> BTreeSet<TableName> {
        let tables =
            outcome.event.iter().flatten().flat_map(|event| &event.effects).filter_map(|effect| match effect {
                Effect::Altered(alteration) => Some(&alteration.before),
                Effect::Created(creation) => creation.model.as_ref(),
                _ => None,
            });
        let mut names = BTreeSet::new();
        for table in tables {
            for to in
                mapping.fan_out(&table.name).into_iter().filter(|to| mapping.has_plugins() || to.merged || to.shared)
            {
                let view = view::View::new(table, to.clone(), projector);
                names.insert(view.map_or(to.target, |view| view.name().clone()));
            }
        }
        names
    }

    /// Without `definitions` the target is to run nothing, and only a statement that would let withheld values out fails.
    pub fn forward(
        &mut self,
        outcome: Outcome,
        mapping: &dyn Mapping,
        projector: &mut dyn Projector,
        definitions: Option<&Definitions>,
    ) -> Forwarded {
        let Outcome { event, mut revisions, .. } = outcome;
        let mut gone = Vec::new();
        for revision in &revisions {
            self.history.revise(revision.clone());
            if let Revision::Table(name, None) = revision {
                gone.push(name.clone());
            }
        }
        let steps = match &event {
            Ok(Some(event)) => {
                let none = Definitions::new();
                let mut job =
                    self.job(&event.parsed, &event.statement, mapping, projector, definitions.unwrap_or(&none));
                let steps = match definitions {
                    Some(_) => job.run(&event.effects),
                    None => event.effects.iter().try_for_each(|effect| job.check_ignored(effect)).map(|()| Vec::new()),
                };
                revisions.append(&mut job.revisions);
                event.effects.iter().for_each(|effect| self.follow_rows(effect));
                steps
            }
            Err(error) if definitions.is_some() => Err(error.clone()),
            _ => Ok(Vec::new()),
        };
        for name in gone.into_iter().filter(|name| self.history.table(name).is_none()).collect::<Vec<_>>() {
            self.unused.remove(&name);
            revisions.extend(self.history.debts.remove(&name).map(|_| Revision::Debts(name, Vec::new())));
        }
        Forwarded { steps, revisions }
    }

    /// A `CREATE TABLE IF NOT EXISTS` for each entry of a table, from what the source prints for it.
    pub fn create_missing(
        &mut self,
        table: &Arc<Table>,
        printed: &Statement,
        mapping: &dyn Mapping,
        projector: &mut dyn Projector,
    ) -> Result<Vec<Ddl>> {
        let parsed = present::parse(printed).map_err(|error| error.about(&table.name))?;
        let definitions = Definitions::new();
        let mut job = self.job(&parsed, printed, mapping, projector, &definitions);
        let views = job.views(table)?.into_iter().filter(|view| !view.is_stand_in());
        views.map(|view| job.create_from(&parsed, printed, &view).map_err(|error| error.about(&table.name))).collect()
    }

    fn job<'a>(
        &'a mut self,
        parsed: &'a Parsed,
        statement: &'a Statement,
        mapping: &'a dyn Mapping,
        projector: &'a mut dyn Projector,
        definitions: &'a Definitions,
    ) -> Job<'a> {
        let (history, unused, revisions, released) = (&mut self.history, &self.unused, Vec::new(), Vec::new());
        Job { history, unused, mapping, projector, definitions, parsed, statement, revisions, released }
    }

    /// Rows can also come to a name by DDL.
    fn follow_rows(&mut self, effect: &Effect) {
        match effect {
            Effect::Created(Creation { table, .. }) => drop(self.unused.insert(table.name.clone())),
            Effect::Renamed(moves) => moves.iter().for_each(|moved| self.note_rows(&moved.after.name)),
            Effect::Altered(alteration) => {
                if let Some(partner) = &alteration.partner {
                    self.note_rows(&partner.name);
                    self.note_rows(&alteration.after.name);
                }
            }
            _ => {}
        }
    }
}

impl Job<'_> {
    /// Every effect is seen through, since the debts must be right even if the operator skips the statement.
    fn run(&mut self, effects: &[Effect]) -> Result<Vec<Ddl>> {
        let worded: Vec<_> = effects.iter().map(|effect| self.word(effect)).collect();
        let mut steps = self.deferred_steps();
        for ddls in worded {
            steps.extend(ddls?);
        }
        Ok(steps)
    }

    fn word(&mut self, effect: &Effect) -> Result<Vec<Ddl>> {
        match effect {
            Effect::Created(creation) => {
                self.inherit_debts(creation);
                self.check_new_table(&creation.table)?;
                self.create(creation).map_err(|error| error.about(&creation.table.name))
            }
            Effect::Altered(alteration) => self.alter(alteration).map_err(|error| error.about(&alteration.before.name)),
            Effect::Renamed(moves) => {
                self.move_debts(moves);
                self.rename(moves)
            }
            Effect::Dropped { tables, checks_keys } => {
                tables.iter().for_each(|table| self.forgive(&table.name));
                self.drop_tables(tables, *checks_keys)
            }
            Effect::Truncated(table) => self.truncate(table),
            Effect::DatabaseCreated { name, defaults } => self.define_database(name, Some(defaults), true),
            Effect::DatabaseAltered { name, defaults } => self.define_database(name, defaults.as_ref(), false),
            Effect::DatabaseDropped(name) => Ok(self.drop_database(name)),
        }
    }
}
