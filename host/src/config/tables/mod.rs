//! Which entries a table follows, and its names on the target.
//!
//! In order: `skip`; an exact name; for a schema-change tool's helper, the entry of the table that it stands in for;
//! the first pattern that matches. All entries with the winner's `from` are followed.

mod conflicts;
mod helper;
mod mapping;
mod name_set;
mod pattern;

use std::collections::{BTreeSet, HashMap, HashSet};

use helper::Helper;
pub(super) use mapping::Mapping;
use name_set::NameSet;
use pattern::Part;
pub use pattern::Pattern;

use super::Entry;
use crate::change::TableName;
use crate::error::{Error, Result};

const STATE_DATABASE: &str = "lontra";
const RESERVED_DATABASES: [&str; 5] = [STATE_DATABASE, "mysql", "sys", "information_schema", "performance_schema"];
/// Patterns are compared in pairs. Exact names are not, and have no limit.
const MAX_PATTERNS: usize = 256;

pub fn is_reserved_database(name: &str) -> bool {
    RESERVED_DATABASES.iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
}

#[derive(Debug, Default)]
pub struct Tables {
    entries: Vec<Entry>,
    /// The entries with exact names, in order.
    by_source: HashMap<TableName, Vec<usize>>,
    by_target: HashMap<TableName, Vec<usize>>,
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
    /// Another source table could have this target, whether or not it exists.
    pub merged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FollowedDatabase {
    pub target: String,
    /// An entry maps `database.*`.
    pub whole: bool,
    /// Tables of another source database could go there too.
    pub merged: bool,
}

/// By which name a table finds its entries.
enum Role<'a> {
    Itself,
    Helper(Helper<'a>),
    LeftOut,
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

    /// Every table, through one plugin.
    pub fn through(plugin: super::Plugin) -> Result<Self> {
        Self::new(vec![Entry::through(plugin)?], Vec::new())
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The first of [`Self::fan_out`].
    pub fn follow(&self, source: &TableName) -> Option<Followed> {
        self.fan_out(source).into_iter().next()
    }

    /// Every entry that a table follows, in order. Runs the patterns on every call, so keep the answer.
    pub fn fan_out(&self, source: &TableName) -> Vec<Followed> {
        match self.role(source) {
            Role::Itself => self.follow_by_name(source),
            Role::LeftOut => Vec::new(),
            Role::Helper(helper) => {
                let mut followed = self.follow_by_name(&helper.original);
                let is_wanted = |to: &Followed| !helper.is_changelog() || self.entries[to.entry].plugins.is_empty();
                followed.retain(|to| !self.is_pooled(to) && is_wanted(to));
                followed.into_iter().map(|to| Followed { target: helper.of(to.target), ..to }).collect()
            }
        }
    }

    /// The table that a helper is to replace, if that has a merged or shared target. No helper goes to such a
    /// target, since its cut-over would take away the rows of the others.
    pub fn pooled_original(&self, source: &TableName) -> Option<TableName> {
        let Role::Helper(helper) = self.role(source) else { return None };
        let is_pooled = self.follow_by_name(&helper.original).iter().any(|to| self.is_pooled(to));
        (is_pooled && !helper.is_changelog()).then_some(helper.original)
    }

    pub fn is_pooled(&self, followed: &Followed) -> bool {
        followed.merged || self.entries[followed.entry].rules.shared
    }

    fn role<'a>(&self, source: &'a TableName) -> Role<'a> {
        let readings = Helper::readings(source);
        if readings.is_empty() || self.by_source.contains_key(source) {
            return Role::Itself;
        }
        if self.skips(source) || readings.iter().any(|helper| self.may_hide_withheld_table(helper)) {
            return Role::LeftOut;
        }
        let serves_skipped = readings.iter().any(|helper| self.skips(&helper.original));
        let originals =
            readings.into_iter().filter_map(|helper| Some((*self.entries_of(&helper.original).first()?, helper)));
        let is_pattern = |entry: usize| self.entries[entry].exact.is_none();
        match originals.min_by_key(|&(entry, _)| (is_pattern(entry), entry)) {
            Some((entry, helper)) if !(serves_skipped && is_pattern(entry)) => Role::Helper(helper),
            _ if serves_skipped => Role::LeftOut,
            _ => Role::Itself,
        }
    }

    /// The tables that go to `target`, but for those of a pattern that merges: their names cannot be told from it.
    pub fn named_sources(&self, target: &TableName) -> Vec<TableName> {
        let readings = Helper::readings(target);
        let helpers = readings.iter().flat_map(|helper| self.origins(&helper.original).map(|table| helper.of(table)));
        let sources: BTreeSet<TableName> = self.origins(target).chain(helpers).collect();
        sources.into_iter().filter(|source| self.fan_out(source).iter().any(|to| to.target == *target)).collect()
    }

    /// Whether any table could go to `target`.
    pub fn writes(&self, target: &TableName) -> bool {
        self.is_merged_into(target) || !self.named_sources(target).is_empty()
    }

    /// The first of [`Self::fan_out_database`].
    pub fn database(&self, source: &str) -> Option<FollowedDatabase> {
        self.fan_out_database(source).into_iter().next()
    }

    /// Each database that a table of this one could go to. Those of entries for the whole of it come first.
    pub fn fan_out_database(&self, source: &str) -> Vec<FollowedDatabase> {
        let (skipped, mut followed) = (self.skipped(), Vec::<FollowedDatabase>::new());
        let mappings = || self.entries.iter().map(|entry| &entry.mapping);
        let winner = self.entries.iter().find(|Entry { mapping, .. }| {
            mapping.maps_whole_databases() && mapping.target_database(source, &skipped).is_some()
        });
        let wholes = self.entries.iter().filter(|entry| winner.is_some_and(|winner| have_same_source(winner, entry)));
        let parts = mappings().filter(|mapping| !mapping.maps_whole_databases());
        for mapping in wholes.map(|entry| &entry.mapping).chain(parts) {
            if let Some(target) = mapping.target_database(source, &skipped)
                && followed.iter().all(|earlier| earlier.target != target)
            {
                let merged = mappings().any(|other| other.shares_database(source, &target, &skipped));
                followed.push(FollowedDatabase { target, whole: mapping.maps_whole_databases(), merged });
            }
        }
        followed
    }

    fn skips(&self, name: &TableName) -> bool {
        self.skipped_names.contains(name) || self.skipped_sets.iter().any(|set| set.contains(name))
    }

    fn skipped(&self) -> Vec<&NameSet> {
        self.skipped_sets.iter().collect()
    }

    fn entries_of(&self, source: &TableName) -> Vec<usize> {
        if self.skips(source) {
            return Vec::new();
        }
        self.by_source.get(source).cloned().unwrap_or_else(|| {
            let patterns = self.patterns.iter().copied();
            let first = patterns.clone().find(|&entry| self.entries[entry].mapping.matches(source));
            let is_fellow = |first: usize, entry: usize| have_same_source(&self.entries[first], &self.entries[entry]);
            patterns.filter(|&entry| first.is_some_and(|first| is_fellow(first, entry))).collect()
        })
    }

    fn follow_by_name(&self, source: &TableName) -> Vec<Followed> {
        let follow = |entry: usize| {
            let mapping = &self.entries[entry].mapping;
            let target = mapping.target_of(source)?;
            let goes_there = |rival: &TableName| {
                let mut entries = self.entries_of(rival).into_iter();
                entries.any(|entry| self.entries[entry].mapping.target_of(rival).as_ref() == Some(&target))
            };
            let merged = mapping.merges()
                || self.origins(&target).any(|rival| rival != *source && goes_there(&rival))
                || self.is_merged_into(&target);
            Some(Followed { entry, target, merged })
        };
        self.entries_of(source).into_iter().filter_map(follow).collect()
    }

    fn is_merged_into(&self, target: &TableName) -> bool {
        let skipped = self.skipped();
        self.patterns.iter().any(|&entry| self.entries[entry].mapping.merges_into(target, &skipped))
    }

    /// Every table that an entry which does not merge might send to `target`.
    fn origins(&self, target: &TableName) -> impl Iterator<Item = TableName> {
        let entries = self.by_target.get(target).into_iter().flatten().chain(&self.patterns);
        entries.filter_map(|&entry| self.entries[entry].mapping.source_of(target))
    }

    /// A helper whose name was cut must not carry a table's rows past its plugins or `skip`.
    fn may_hide_withheld_table(&self, helper: &Helper) -> bool {
        let with_plugins = self.entries.iter().filter(|entry| !entry.plugins.is_empty());
        let mut withheld = with_plugins.filter_map(|entry| entry.exact.as_ref()).chain(&self.skipped_names);
        withheld.any(|table| helper.may_abbreviate(table))
    }
}

fn have_same_source(one: &Entry, other: &Entry) -> bool {
    one.mapping.has_same_source(&other.mapping, one.from == other.from)
}
