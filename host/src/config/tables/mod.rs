//! Which entry a table follows, and its name on the target.
//!
//! In order: `skip`; an exact name; for a schema-change tool's helper, the entry of the table that it stands in for;
//! the first pattern that matches. No two tables share a target, so the mapping has an inverse.

mod conflicts;
mod helper;
mod mapping;
mod name_set;
mod pattern;

use std::collections::{HashMap, HashSet};

use helper::Helper;
pub(super) use mapping::Mapping;
use name_set::NameSet;
use pattern::Part;
pub(super) use pattern::Pattern;

use super::Entry;
use crate::change::TableName;
use crate::error::{Error, Result};

const STATE_DATABASE: &str = "lontra";
const RESERVED_DATABASES: [&str; 5] = [STATE_DATABASE, "mysql", "sys", "information_schema", "performance_schema"];
/// Patterns are compared in pairs. Exact names are not, and have no limit.
const MAX_PATTERNS: usize = 256;

#[derive(Debug, Default)]
pub struct Tables {
    entries: Vec<Entry>,
    by_source: HashMap<TableName, usize>,
    by_target: HashMap<TableName, usize>,
    /// The entries that have wildcards, in order.
    patterns: Vec<usize>,
    skipped_names: HashSet<TableName>,
    skipped_sets: Vec<NameSet>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Followed {
    /// An index into [`Tables::entries`].
    pub entry: usize,
    pub target: TableName,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FollowedDatabase {
    pub target: String,
    /// An entry maps `database.*`.
    pub whole: bool,
}

impl Tables {
    pub(super) fn new(entries: Vec<Entry>, skip: Vec<Pattern>) -> Result<Self> {
        let patterns: Vec<_> = (0..entries.len()).filter(|&index| entries[index].exact.is_none()).collect();
        let skipped_patterns: Vec<_> = skip.iter().filter(|pattern| pattern.exact().is_none()).collect();
        if patterns.len() + skipped_patterns.len() > MAX_PATTERNS {
            return Err(Error::usage(format!("a pipeline has more than {MAX_PATTERNS} patterns with wildcards"))
                .help("use wider patterns, or exact names"));
        }
        let mut tables = Self {
            entries,
            patterns,
            skipped_names: skip.iter().filter_map(Pattern::exact).collect(),
            skipped_sets: skipped_patterns.into_iter().map(NameSet::of).collect::<Result<_>>()?,
            ..Self::default()
        };
        tables.index_exact_entries()?;
        tables.check_patterns()?;
        Ok(tables)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Runs the patterns on every call, so keep the answer.
    pub fn follow(&self, source: &TableName) -> Option<Followed> {
        if self.skips(source) {
            return None;
        }
        let readings = Helper::readings(source);
        if readings.is_empty() || self.by_source.contains_key(source) {
            return self.follow_by_name(source);
        }
        if readings.iter().any(|helper| self.may_hide_withheld_table(helper)) {
            return None;
        }
        let originals = readings.iter().filter_map(|helper| Some((helper, self.follow_by_name(&helper.original)?)));
        let is_pattern = |followed: &Followed| self.entries[followed.entry].exact.is_none();
        let best = originals.min_by_key(|(_, followed)| (is_pattern(followed), followed.entry));
        if best.as_ref().is_none_or(|(_, followed)| is_pattern(followed))
            && readings.iter().any(|helper| self.skips(&helper.original))
        {
            return None;
        }
        match best {
            Some((helper, Followed { entry, .. }))
                if helper.is_changelog() && !self.entries[entry].plugins.is_empty() =>
            {
                None
            }
            Some((helper, Followed { entry, target })) => Some(Followed { entry, target: helper.of(target) }),
            None => self.follow_by_name(source),
        }
    }

    /// The inverse of [`Self::follow`].
    pub fn source_of(&self, target: &TableName) -> Option<TableName> {
        let readings = Helper::readings(target);
        let helpers = readings.iter().flat_map(|helper| self.origins(&helper.original).map(|table| helper.of(table)));
        self.origins(target).chain(helpers).find(|source| self.follow(source).is_some_and(|to| to.target == *target))
    }

    /// `Some` if any table of the database could be mapped. An entry for the whole of it decides the target.
    pub fn database(&self, source: &str) -> Option<FollowedDatabase> {
        let skipped: Vec<_> = self.skipped_sets.iter().collect();
        [true, false].into_iter().find_map(|whole| {
            let mut entries = self.entries.iter().filter(|entry| entry.mapping.maps_whole_databases() == whole);
            let target = entries.find_map(|entry| entry.mapping.target_database(source, &skipped))?;
            Some(FollowedDatabase { target, whole })
        })
    }

    fn skips(&self, name: &TableName) -> bool {
        self.skipped_names.contains(name) || self.skipped_sets.iter().any(|set| set.contains(name))
    }

    fn follow_by_name(&self, source: &TableName) -> Option<Followed> {
        let pattern = || self.patterns.iter().find(|&&entry| self.entries[entry].mapping.matches(source));
        let entry = *self.by_source.get(source).or_else(pattern).filter(|_| !self.skips(source))?;
        Some(Followed { entry, target: self.entries[entry].mapping.target_of(source)? })
    }

    /// Every table that some entry might send to `target`.
    fn origins(&self, target: &TableName) -> impl Iterator<Item = TableName> {
        let entries = self.by_target.get(target).into_iter().chain(&self.patterns);
        entries.filter_map(|&entry| self.entries[entry].mapping.source_of(target))
    }

    /// A helper whose name was cut must not carry a table's rows past its plugins or `skip`.
    fn may_hide_withheld_table(&self, helper: &Helper) -> bool {
        let with_plugins = self.entries.iter().filter(|entry| !entry.plugins.is_empty());
        let mut withheld = with_plugins.filter_map(|entry| entry.exact.as_ref()).chain(&self.skipped_names);
        withheld.any(|table| helper.may_abbreviate(table))
    }
}
