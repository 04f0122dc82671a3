//! Refuses entries that repeat each other or take a table away from plugins.
//!
//! The checks hold for every table that could ever exist, so no later DDL can break them.

use super::name_set::{NameSet, example};
use super::{Tables, have_same_source};
use crate::change::TableName;
use crate::config::{Entry, quoted};
use crate::error::{Error, Result};

impl Tables {
    pub(super) fn index_exact_entries(&mut self) -> Result<()> {
        for (index, entry) in self.entries.iter().enumerate() {
            let (Some(source), Some(target)) = (&entry.exact, entry.mapping.exact_target()) else { continue };
            if self.skips(source) {
                return Err(Error::usage(format!("{source} has an entry, and `skip` leaves it out"))
                    .about(&entry.place)
                    .help("remove the entry, or narrow `skip`"));
            }
            let rivals = self.by_target.entry(target).or_default();
            let fellows = self.by_source.entry(source.clone()).or_default();
            if let Some(&earlier) = fellows.iter().find(|fellow| rivals.binary_search(fellow).is_ok()) {
                return Err(repeated(&self.entries[earlier], entry));
            }
            fellows.push(index);
            rivals.push(index);
        }
        Ok(())
    }

    pub(super) fn check_patterns(&self) -> Result<()> {
        for (position, &index) in self.patterns.iter().enumerate() {
            for entry in self.entries.iter().filter(|entry| entry.exact.is_some()) {
                self.check_exact_against(entry, index)?;
            }
            for &earlier in &self.patterns[..position] {
                self.check_pair(&self.entries[earlier], &self.entries[index])?;
            }
        }
        Ok(())
    }

    fn check_exact_against(&self, entry: &Entry, pattern: usize) -> Result<()> {
        let other = &self.entries[pattern];
        match &entry.exact {
            Some(source) if loses_plugins(entry, other) && other.mapping.matches(source) => {
                Err(taken_away(entry, other, source))
            }
            _ => Ok(()),
        }
    }

    fn check_pair(&self, earlier: &Entry, later: &Entry) -> Result<()> {
        let (first, second) = (&earlier.mapping, &later.mapping);
        if have_same_source(earlier, later) {
            return if first.renames_like(second) { Err(repeated(earlier, later)) } else { Ok(()) };
        }
        let located = |error: Error| error.about(&later.place);
        if loses_plugins(earlier, later)
            && let Some(table) = self.unskipped_example([first.sources(), second.sources()]).map_err(located)?
        {
            return Err(taken_away(earlier, later, &table));
        }
        Ok(())
    }

    /// An entry that would read its own writes if the source were the target.
    pub(in crate::config) fn entry_onto_itself(&self) -> Result<Option<&Entry>> {
        for entry @ Entry { mapping, .. } in &self.entries {
            let loops = match entry.exact {
                Some(_) => entry.exact == mapping.exact_target(),
                None => self.unskipped_example([mapping.sources(), mapping.targets()])?.is_some(),
            };
            if loops {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    fn unskipped_example(&self, sets: [Option<&NameSet>; 2]) -> Result<Option<TableName>> {
        let sets: Vec<_> = sets.into_iter().flatten().collect();
        // Most pairs are disjoint, which is quicker to show without `skip`.
        match example(&sets, &[])? {
            Some(_) => example(&sets, &self.skipped()),
            None => Ok(None),
        }
    }
}

fn loses_plugins(winner: &Entry, loser: &Entry) -> bool {
    !winner.overrides && !loser.plugins.iter().all(|plugin| winner.plugins.contains(plugin))
}

fn repeated(earlier: &Entry, later: &Entry) -> Error {
    Error::usage(format!("{} is listed twice with the same target", quoted(&later.from)))
        .about(&later.place)
        .help(format!("keep this entry or the one at {}, or give one of them another `to`", earlier.place))
}

fn taken_away(winner: &Entry, loser: &Entry, table: &TableName) -> Error {
    let (from, other) = (quoted(&winner.from), quoted(&loser.from));
    Error::usage(format!("{from} would take {table} away from the plugins of {other} at {}", loser.place))
        .about(&winner.place)
        .help("list those plugins here too, or add `override = true`; among patterns, the first wins")
}
