//! One entry's `from` and `to`: a one-to-one renaming of a set of tables.
//!
//! A part of the name (the database or the table) is kept or renamed. A renamed part has at most one wildcard
//! on each side, and each wildcard of `from` has a partner in `to`. That is what makes it reversible.

use super::name_set::{NameSet, example};
use super::pattern::Token;
use super::{Part, Pattern, RESERVED_DATABASES, STATE_DATABASE};
use crate::change::TableName;
use crate::config::unsupported;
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
    is_regex: bool,
}

impl Mapping {
    pub fn glob(from: Pattern) -> Result<Self> {
        if from.database == Part::literal(STATE_DATABASE) {
            return Err(Error::usage(format!("`{STATE_DATABASE}` holds checkpoints, and is never replicated"))
                .help("name another database"));
        }
        let sources = from.exact().is_none().then(|| NameSet::of(&from)).transpose()?;
        Ok(Self { to: from.clone(), from, sources, renamed: None, is_regex: false })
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
        self.check_partners()?;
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

    fn check_partners(&self) -> Result<()> {
        let (mut from, mut to, mut crowded) = (Vec::new(), Vec::new(), false);
        for (old, new) in parts(&self.from).into_iter().zip(parts(&self.to)).filter(|(old, new)| old != new) {
            from.extend(old.wildcards());
            to.extend(new.wildcards());
            crowded |= old.wildcards().count() > 1 || new.wildcards().count() > 1;
        }
        let size = |token: &Token| match token {
            Token::Range(range) => u64::from(range.last - range.first) + 1,
            _ => u64::MAX,
        };
        if from.len() > to.len() || from.iter().zip(&to).any(|(old, new)| size(old) > size(new)) {
            return Err(
                merging().help("keep the names apart with `*`, as in `to = \"DATABASE.*\"`, or with equal ranges")
            );
        }
        let partners = |(old, new): (&Token, &Token)| old == new || size(old) == size(new) && size(old) != u64::MAX;
        let splits_database = self.from.database.exact().is_some() && self.to.database.exact().is_none();
        if crowded || splits_database || from.len() < to.len() || !from.iter().zip(&to).all(partners) {
            return Err(Error::usage("its wildcards do not pair with those of `from`").help(
                "write `*` alone to keep a part; a renamed part may have one wildcard, of the same kind and size as in `from`",
            ));
        }
        Ok(())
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

    /// Whether the two rename by one rule, and so cannot send two tables to one name.
    pub fn renames_like(&self, other: &Self) -> bool {
        let rule = |mapping: &Self, part: usize| {
            let (old, new) = (parts(&mapping.from)[part], parts(&mapping.to)[part]);
            (old != new).then(|| (old.clone(), new.clone()))
        };
        (0..2).all(|part| rule(self, part) == rule(other, part))
    }

    /// The target of a table that this entry matches.
    pub fn target_of(&self, source: &TableName) -> Option<TableName> {
        translate(&self.from, &self.to, source)
    }

    /// The only table that could have this target. The caller checks that it does.
    pub fn source_of(&self, target: &TableName) -> Option<TableName> {
        translate(&self.to, &self.from, target)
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

pub fn merging() -> Error {
    unsupported("merging several tables into one")
}

fn parts(pattern: &Pattern) -> [&Part; 2] {
    [&pattern.database, &pattern.table]
}

fn translate(from: &Pattern, to: &Pattern, name: &TableName) -> Option<TableName> {
    let names = [name.database.as_str(), name.table.as_str()];
    let renamed = (0..2).filter(|&part| parts(from)[part] != parts(to)[part]);
    let mut captures = renamed.filter_map(|part| Some((parts(from)[part].wildcards().next()?, part)));
    let mut translate_part = |part: usize| {
        let new = parts(to)[part];
        if parts(from)[part] == new {
            return Some(names[part].to_owned());
        }
        let Some(wildcard) = new.wildcards().next() else { return new.exact() };
        let (partner, at) = captures.next()?;
        let text = parts(from)[at].capture(names[at])?;
        Some(match (partner, wildcard) {
            (Token::Range(old), Token::Range(range)) => {
                let index = text.parse::<u32>().ok()?.checked_sub(old.first)?;
                new.fill(&range.spell(range.first.checked_add(index)?))
            }
            _ => new.fill(text),
        })
    };
    Some(TableName::new(translate_part(0)?, translate_part(1)?))
}
