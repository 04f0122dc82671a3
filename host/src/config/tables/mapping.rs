//! One entry's `from` and `to`: a renaming of a set of tables.
//!
//! A part of the name (the database or the table) is kept or renamed. A renamed part of `to` has at most one
//! wildcard, which has a partner in `from`. A wildcard of `from` that is left without one merges its matches.

use super::name_set::{NameSet, example};
use super::pattern::Token;
use super::{Part, Pattern, RESERVED_DATABASES, STATE_DATABASE};
use crate::change::TableName;
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Mapping {
    /// For a regex, a pattern that covers it.
    from: Pattern,
    /// A kept part is the same as in `from`.
    to: Pattern,
    /// `None` for an exact name.
    sources: Option<NameSet>,
    /// `None` if the names stay, or are exact.
    renamed: Option<NameSet>,
    /// For each part of `to` that is renamed and has a wildcard, the part of `from` that holds its partner.
    partners: [Option<usize>; 2],
    is_regex: bool,
}

const DATABASE: usize = 0;
const TABLE: usize = 1;

impl Mapping {
    pub fn glob(from: Pattern) -> Result<Self> {
        if from.database == Part::literal(STATE_DATABASE) {
            return Err(Error::usage(format!("`{STATE_DATABASE}` holds checkpoints, and is never replicated"))
                .help("name another database"));
        }
        let sources = from.exact().is_none().then(|| NameSet::of(&from)).transpose()?;
        Ok(Self { to: from.clone(), from, sources, renamed: None, partners: [None; 2], is_regex: false })
    }

    pub fn regex(regex: &str) -> Result<Self> {
        let sources = NameSet::of_regex(regex)?;
        // An unescaped dot is nearly always meant as the boundary, so databases with dots do not count here.
        let dotted = NameSet::of(&Pattern::parse("*`.`*.*")?)?;
        let Some(first) = example(&[&sources], &[&dotted])? else {
            return Err(Error::usage("the regex matches no table")
                .help(r"write one for the whole of `database.table`, such as 'shop\.order_\d+'"));
        };
        let spans_databases = example(&[&sources], &[&dotted, &NameSet::of_database(&first.database)?])?.is_some();
        let database = if spans_databases { Part::any() } else { Part::literal(&first.database) };
        Ok(Self { sources: Some(sources), is_regex: true, ..Self::glob(Pattern { database, table: Part::any() })? })
    }

    pub fn send_to(&mut self, to: Pattern) -> Result<()> {
        let part = |from: &Part, to: Part| if to == Part::any() { from.clone() } else { to };
        self.to = Pattern { database: part(&self.from.database, to.database), table: part(&self.from.table, to.table) };
        self.find_partners()?;
        let reaches = |database: &str| match self.to.database.exact() {
            Some(exact) => exact == database,
            None => self.to.database.capture(database).is_some(),
        };
        if self.from.database != self.to.database
            && let Some(database) = RESERVED_DATABASES.into_iter().find(|database| reaches(database))
        {
            return Err(Error::usage(format!("it would write into `{database}`")).help("name another database"));
        }
        self.renamed = (self.sources.is_some() && self.from != self.to).then(|| NameSet::of(&self.to)).transpose()?;
        Ok(())
    }

    fn find_partners(&mut self) -> Result<()> {
        let only_wildcard = |part: &Part| {
            let mut wildcards = part.wildcards();
            wildcards.next().filter(|_| wildcards.next().is_none())
        };
        for part in [DATABASE, TABLE] {
            let new = parts(&self.to)[part];
            if self.keeps(part) || new.exact().is_some() {
                continue;
            }
            let pairs = |old: &usize| match (only_wildcard(parts(&self.from)[*old]), only_wildcard(new)) {
                _ if self.keeps(*old) || self.partners.contains(&Some(*old)) => false,
                (Some(Token::Range(old)), Some(Token::Range(new))) => old.last - old.first == new.last - new.first,
                (old, new) => old.is_some() && old == new,
            };
            let partner = [part, DATABASE].into_iter().find(pairs).ok_or_else(|| {
                Error::usage("its wildcards do not pair with those of `from`").help(
                    "write `*` alone to keep a part, or one name to merge its matches; a renamed part may have one wildcard, of the same kind and size as in `from`",
                )
            })?;
            self.partners[part] = Some(partner);
        }
        Ok(())
    }

    fn keeps(&self, part: usize) -> bool {
        parts(&self.from)[part] == parts(&self.to)[part]
    }

    /// Whether it sends several of its tables to each target.
    pub fn merges(&self) -> bool {
        let is_dropped = |part: usize| !self.keeps(part) && !self.partners.contains(&Some(part));
        [DATABASE, TABLE].into_iter().any(|part| is_dropped(part) && parts(&self.from)[part].exact().is_none())
    }

    pub fn exact_source(&self) -> Option<TableName> {
        self.from.exact()
    }

    pub fn exact_target(&self) -> Option<TableName> {
        self.to.exact()
    }

    pub fn sources(&self) -> Option<&NameSet> {
        self.sources.as_ref()
    }

    /// For a renamed regex, it may hold more than the entry writes.
    pub fn targets(&self) -> Option<&NameSet> {
        self.renamed.as_ref().or(self.sources())
    }

    /// Whether a pattern matches, before `skip` and other entries have their say.
    pub fn matches(&self, name: &TableName) -> bool {
        self.may_read(&name.database) && self.sources().is_some_and(|sources| sources.contains(name))
    }

    /// A system database must be named in full.
    fn may_read(&self, database: &str) -> bool {
        self.from.database.exact().map_or(!RESERVED_DATABASES.contains(&database), |exact| exact == database)
    }

    pub fn maps_whole_databases(&self) -> bool {
        !self.is_regex && self.from.table == Part::any()
    }

    pub fn has_same_source(&self, other: &Self, typed_alike: bool) -> bool {
        if self.is_regex || other.is_regex {
            self.is_regex == other.is_regex && typed_alike
        } else {
            self.from == other.from
        }
    }

    /// Whether the two rename by one rule.
    pub fn renames_like(&self, other: &Self) -> bool {
        let rule = |mapping: &Self, part: usize| {
            let (old, new) = (parts(&mapping.from)[part], parts(&mapping.to)[part]);
            (old != new).then(|| (old.clone(), new.clone()))
        };
        (0..2).all(|part| rule(self, part) == rule(other, part))
    }

    /// The target of a table that this entry matches.
    pub fn target_of(&self, source: &TableName) -> Option<TableName> {
        let (old, new, names) = (parts(&self.from), parts(&self.to), [&source.database, &source.table]);
        let translated = |part: usize| match self.partners[part] {
            Some(partner) => translate(old[partner], new[part], names[partner]),
            None if self.keeps(part) => Some(names[part].clone()),
            None => new[part].exact(),
        };
        Some(TableName::new(translated(DATABASE)?, translated(TABLE)?))
    }

    /// `from`, with all that a target tells about its source filled in.
    fn sources_of(&self, target: &TableName) -> Option<Pattern> {
        let (old, new, names) = (parts(&self.from), parts(&self.to), [&target.database, &target.table]);
        let known = |part: usize| match self.partners.iter().position(|&partner| partner == Some(part)) {
            Some(partner) => Some(Part::literal(&translate(new[partner], old[part], names[partner])?)),
            None if self.keeps(part) => Some(Part::literal(names[part])),
            None => Some(old[part].clone()),
        };
        Some(Pattern { database: known(DATABASE)?, table: known(TABLE)? })
    }

    /// The only table that could have this target, unless the entry merges. The caller checks that it does.
    pub fn source_of(&self, target: &TableName) -> Option<TableName> {
        self.sources_of(target)?.exact()
    }

    /// Whether it merges tables into this target, before other entries have their say.
    pub fn merges_into(&self, target: &TableName, skipped: &[&NameSet]) -> bool {
        let (Some(sources), Some(targets)) = (self.sources(), self.targets()) else { return false };
        let any_source = |pattern: Pattern| NameSet::of(&pattern).and_then(|fit| example(&[&fit, sources], skipped));
        self.merges()
            && targets.contains(target)
            && self.sources_of(target).is_some_and(|pattern| !matches!(any_source(pattern), Ok(None)))
    }

    /// Whether it may send tables of a database other than `source` to `target`.
    pub fn shares_database(&self, source: &str, target: &str, skipped: &[&NameSet]) -> bool {
        let rival = match (self.keeps(DATABASE), self.partners[DATABASE]) {
            (true, _) => Some(target.to_owned()),
            (_, Some(_)) => translate(&self.to.database, &self.from.database, target),
            (_, None) => {
                return self.to.database == Part::literal(target) && self.from.database != Part::literal(source);
            }
        };
        rival.is_some_and(|rival| rival != source && self.target_database(&rival, skipped).as_deref() == Some(target))
    }

    /// Where the tables of a database go, if any of them matches.
    pub fn target_database(&self, source: &str, skipped: &[&NameSet]) -> Option<String> {
        if !self.may_read(source) {
            return None;
        }
        let Some(sources) = self.sources() else { return self.to.database.exact() };
        let table = match NameSet::of_database(source).and_then(|database| example(&[&database, sources], skipped)) {
            Ok(table) => table?,
            // Too intricate to search: assume that some table matches.
            Err(_) => TableName::new(source, self.from.table.fill("0")),
        };
        Some(self.target_of(&table)?.database)
    }
}

fn parts(pattern: &Pattern) -> [&Part; 2] {
    [&pattern.database, &pattern.table]
}

/// A name of `from` as the name of `to` with the same text, or the same index in its range, at the one wildcard.
fn translate(from: &Part, to: &Part, name: &str) -> Option<String> {
    let text = from.capture(name)?;
    Some(match (from.wildcards().next()?, to.wildcards().next()?) {
        (Token::Range(old), Token::Range(new)) => {
            let index = text.parse::<u32>().ok()?.checked_sub(old.first)?;
            to.fill(&new.spell(new.first.checked_add(index)?))
        }
        _ => to.fill(text),
    })
}
