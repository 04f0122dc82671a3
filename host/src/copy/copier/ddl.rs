//! Jobs follow their tables through DDL, and are stored with it.
//!
//! The target holds a subset of the source's rows, so DDL that treats each row by itself does the same on both
//! sides. A copy starts again after any other.

use std::sync::LazyLock;

use regex::Regex;

use super::{Copier, Fed, Flow};
use crate::capture::{Definition, Item};
use crate::change::{Note, Origin, TableName};
use crate::copy::job::Extent;
use crate::copy::{Job, KeyColumn, Notebook, Range, Rows};
use crate::schema::Revision;

/// A new counter numbers the rows that are there, and IGNORE keeps one of each set of duplicates.
static WEIGHS_ROWS_TOGETHER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)\badd\b.*\b(auto_increment\s*([^\s\w=]|\s[a-z]|$)|serial\b)|\balter\s+(online\s+)?ignore\b")
        .expect("the pattern is constant")
});

impl Copier {
    pub(super) async fn pass_definition(&mut self, mut definition: Box<Definition>) -> Flow {
        let revised = definition.outcome.revisions.iter().filter_map(|revision| match revision {
            Revision::Table(name, _) => Some(name.clone()),
            Revision::Database(..) | Revision::Debts(..) => None,
        });
        let mut named = definition.parsed.tables();
        named.extend(revised.chain(definition.parsed.subject().map(|(name, _)| name.clone())));
        named.sort();
        named.dedup();

        let had_work = self.has_work();
        definition.outcome.revisions.iter().for_each(|revision| self.history.revise(revision.clone()));
        self.check_survives(&definition, &named)?;
        self.build_before(&named).await?;
        definition.notes = self.move_jobs(&definition, &named);
        for name in &named {
            self.known.remove(name);
            self.unsettled.remove(name);
            self.window.iter_mut().for_each(|window| window.redefine(name));
        }
        self.see(&definition.txn);
        self.send(Fed::Stream(Item::Definition(definition))).await?;
        if had_work {
            self.learn_family().await?;
            self.feed(Vec::new(), super::Part::Whole, Vec::new()).await?;
        }
        Ok(())
    }

    fn check_survives(&mut self, definition: &Definition, named: &[TableName]) -> Flow {
        let afresh = Rows::Range(Range::default());
        if let Some(table) = self.spool.as_ref().map(|spool| spool.table.clone()).filter(|table| named.contains(table))
        {
            return Err(self.restart(&[table], &afresh, "DDL has changed it"));
        }
        let Some((old, new)) = definition.parsed.subject().filter(|_| !definition.parsed.truncates()) else {
            return Ok(());
        };
        let mut tables: Vec<TableName> = named.iter().filter(|name| *name != new || new == old).cloned().collect();
        let loses_key =
            |job: &Job| self.history.table(new).is_some_and(|table| KeyColumn::find(&job.key, table).is_none());
        // A second table is one that a partition is exchanged with.
        let harms =
            tables.len() > 1 || WEIGHS_ROWS_TOGETHER.is_match(&definition.text) || self.jobs.copies(old).any(loses_key);
        let is_incomplete = tables.iter().any(|table| self.jobs.extent(table) != Extent::All);
        tables.retain(|table| self.jobs.extent(table) != Extent::Nothing && self.config.tables.follow(table).is_some());
        if harms && is_incomplete && !tables.is_empty() {
            return Err(self.restart(&tables, &afresh, "DDL has changed its key or its set of rows"));
        }
        Ok(())
    }

    fn move_jobs(&mut self, definition: &Definition, named: &[TableName]) -> Vec<Note> {
        let parsed = &definition.parsed;
        let moves = parsed.moves();
        // A table that is made, emptied or dropped is then the same on both sides.
        let ends_jobs = (moves.is_empty() || parsed.truncates()) && !definition.outcome.lost_track;
        let mut jobs: Vec<Job> = named.iter().flat_map(|name| self.jobs.take(name, |_| true)).collect();
        for (old, new) in moves {
            jobs.iter_mut().filter(|job| job.table == old).for_each(|job| job.table = new.clone());
        }

        let mut notes = Vec::new();
        let is_lost =
            |name: &&TableName| self.history.table(name).is_none() && self.config.tables.follow(name).is_some();
        for name in named.iter().filter(|_| definition.outcome.lost_track).filter(is_lost) {
            notes.push(match jobs.iter().find(|job| job.table == *name && job.is_copy()) {
                Some(job) => self.notebook.job(&Job { stale: true, ..Job::new(name.clone(), Origin::Copy, job.total) }),
                None => Notebook::trust(name.clone()),
            });
        }
        for job in jobs {
            if ends_jobs || self.history.table(&job.table).is_none() {
                self.builder.is_due = true;
                notes.push(Note::removing(job.id));
            } else {
                notes.push(self.notebook.job(&job));
                self.jobs.put(job);
            }
        }
        notes
    }
}
