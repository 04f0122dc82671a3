//! Refuses entries that repeat each other, share a target, or take a table away from plugins.
//!
//! The checks hold for every table that could ever exist, so no later DDL can break them.

use super::Tables;
use super::mapping::merging;
use super::name_set::{NameSet, example};
use crate::change::TableName;
use crate::config::{Entry, quoted, unsupported};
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
            if let Some(earlier) = self.by_source.insert(source.clone(), index) {
                return Err(repeated(&self.entries[earlier], entry));
            }
            if let Some(earlier) = self.by_target.insert(target.clone(), index) {
                return Err(shared_target(&self.entries[earlier], entry, &target).help("give one of them another `to`"));
            }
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
        let (Some(source), Some(target)) = (&entry.exact, entry.mapping.exact_target()) else { return Ok(()) };
        let other = &self.entries[pattern];
        if loses_plugins(entry, other) && other.mapping.matches(source) {
            return Err(taken_away(entry, other, source));
        }
        if let Some(rival) = other.mapping.source_of(&target).filter(|rival| rival != source)
            && other.mapping.matches(&rival)
            && self.follow_by_name(&rival).is_some_and(|to| to.entry == pattern && to.target == target)
        {
            return Err(
                shared_target(other, entry, &target).help(format!("add {rival} to `skip`, or choose another `to`"))
            );
        }
        Ok(())
    }

    fn check_pair(&self, earlier: &Entry, later: &Entry) -> Result<()> {
        let (first, second) = (&earlier.mapping, &later.mapping);
        if first.has_same_source(second, earlier.from == later.from) {
            return Err(repeated(earlier, later));
        }
        let located = |error: Error| error.about(&later.place);
        if loses_plugins(earlier, later)
            && let Some(table) = self.unskipped_example([first.sources(), second.sources()]).map_err(located)?
        {
            return Err(taken_away(earlier, later, &table));
        }
        if !first.renames_like(second)
            && let (Some(first), Some(second)) = (first.targets(), second.targets())
            && let Some(target) = example(&[first, second], &[]).map_err(located)?
        {
            return Err(shared_target(earlier, later, &target).help("send them to different databases with `to`"));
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
            Some(_) => example(&sets, &self.skipped_sets.iter().collect::<Vec<_>>()),
            None => Ok(None),
        }
    }
}

fn loses_plugins(winner: &Entry, loser: &Entry) -> bool {
    !winner.overrides && !loser.plugins.iter().all(|plugin| winner.plugins.contains(plugin))
}

fn repeated(earlier: &Entry, later: &Entry) -> Error {
    let from = quoted(&later.from);
    let error = if earlier.mapping.renames_like(&later.mapping) {
        Error::usage(format!("{from} is listed twice"))
    } else {
        unsupported(format!("fan-out, sending {from} to two targets,"))
    };
    error.about(&later.place).help(format!("keep this entry or the one at {}", earlier.place))
}

fn shared_target(earlier: &Entry, later: &Entry, target: &TableName) -> Error {
    merging().about(format!(
        "{}: {} and {} could both write {target}",
        later.place,
        quoted(&earlier.from),
        quoted(&later.from)
    ))
}

fn taken_away(winner: &Entry, loser: &Entry, table: &TableName) -> Error {
    let (from, other) = (quoted(&winner.from), quoted(&loser.from));
    Error::usage(format!("{from} would take {table} away from the plugins of {other} at {}", loser.place))
        .about(&winner.place)
        .help("list those plugins here too, or add `override = true`; among patterns, the first wins")
}
