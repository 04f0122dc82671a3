//! Works out a table's columns after a statement, in the server's own order:
//!
//! 1. Every drop, change and rename finds its column by the name that it had before the statement.
//! 2. New columns, and changed ones with FIRST or AFTER, take their places in the order written. AFTER
//!    names a column by its new name.

use foldhash::{HashMap, HashSet};

use super::collation::{Alphabet, Collations};
use crate::change::{Column, ColumnType, ServerKind, Table};
use crate::error::{Error, Result, printable};
use crate::schema::MAX_COLUMNS;
use crate::schema::lex::unreadable;
use crate::schema::parse::{ColumnEdit, ColumnSpec, Layout, Place};

/// The most keys that a table can have, and the most parts in all of them.
const MAX_KEYS: usize = 64;
const MAX_KEY_PARTS: usize = MAX_KEYS * 16;

pub struct Reshaped {
    pub table: Table,
    /// For each column, its index in the old table.
    pub origins: Vec<Option<usize>>,
}

/// A column's name as the server compares it.
fn key(name: &str) -> String {
    name.chars().flat_map(char::to_lowercase).collect()
}

/// A column of the new table.
struct Slot {
    key: String,
    column: Column,
    /// Its index in the old table.
    origin: Option<usize>,
}

/// `default` is the table's from now on.
pub fn reshape(
    old: &Table,
    layout: &Layout,
    default: Alphabet,
    converted: Option<&Alphabet>,
    collations: &Collations,
) -> Result<Reshaped> {
    let server = collations.server;
    let define = |spec: &ColumnSpec| {
        let kind = spec.kind.resolve(&default.charset, converted.map(|to| to.charset.as_str()));
        let collation = collations.of_column(&spec.kind, &kind, &default, converted);
        Column { name: spec.name.clone(), kind, generated: spec.generated, collation }
    };
    let Sorted { fates, placements } = sort(old, &layout.edits, server)?;

    let mut columns = Vec::with_capacity(old.columns.len());
    for (index, (was, fate)) in old.columns.iter().zip(fates).enumerate() {
        let column = match fate {
            Some(ColumnEdit::Drop { .. }) => continue,
            Some(ColumnEdit::Change { column, .. }) => define(column),
            Some(ColumnEdit::Rename { new, .. }) => {
                Column { name: new.clone(), ..convert(was, &old.charset, converted) }
            }
            _ => convert(was, &old.charset, converted),
        };
        columns.push(Slot { key: key(&column.name), column, origin: Some(index) });
    }

    for Placement { spec, is_new } in placements {
        let origin = if is_new { None } else { columns.remove(position(&columns, &spec.name)?).origin };
        let at = match &spec.place {
            None => columns.len(),
            Some(Place::First) => 0,
            Some(Place::After(name)) => position(&columns, name)? + 1,
        };
        columns.insert(at, Slot { key: key(&spec.name), column: define(spec), origin });
    }

    keep_generated_key_first(old, &mut columns, server)?;

    let names: HashSet<&str> = columns.iter().map(|slot| slot.key.as_str()).collect();
    if names.len() != columns.len() || !(1..=MAX_COLUMNS).contains(&columns.len()) {
        return Err(mismatch("leaves columns that no table can have"));
    }
    let origins = columns.iter().map(|slot| slot.origin).collect();
    let table = Table {
        name: old.name.clone(),
        primary_key: primary_key(old, layout, &columns),
        columns: columns.into_iter().map(|slot| slot.column).collect(),
        charset: default.charset,
        collation: default.collation,
        hidden_columns: hidden_columns(old, layout, server),
    };
    Ok(Reshaped { table, origins })
}

fn primary_key(old: &Table, layout: &Layout, columns: &[Slot]) -> Option<Vec<usize>> {
    // A key passes to a new column that takes the name of a dropped one.
    let heir = |&part: &usize| {
        let name = key(&old.columns.get(part)?.name);
        columns.iter().position(|slot| slot.origin.map_or(slot.key == name, |origin| origin == part))
    };
    let kept: Option<Vec<usize>> = match &old.primary_key {
        _ if layout.drops_primary_key => Some(Vec::new()),
        parts => parts.as_ref().map(|parts| parts.iter().filter_map(heir).collect()),
    };
    match &layout.primary_key {
        // MariaDB has ADD PRIMARY KEY IF NOT EXISTS.
        Some(names) if kept.as_ref().is_none_or(Vec::is_empty) => {
            names.iter().map(|name| position(columns, name).ok()).collect()
        }
        _ => kept,
    }
}

struct Sorted<'a> {
    /// For each old column, the edit that claims it.
    fates: Vec<Option<&'a ColumnEdit>>,
    placements: Vec<Placement<'a>>,
}

struct Placement<'a> {
    spec: &'a ColumnSpec,
    /// It is not among the columns yet.
    is_new: bool,
}

fn sort<'a>(table: &Table, edits: &'a [ColumnEdit], server: ServerKind) -> Result<Sorted<'a>> {
    let old_index: HashMap<String, usize> = table.columns.iter().map(|column| key(&column.name)).zip(0..).collect();
    let mut fates = vec![None; table.columns.len()];
    // A drop comes before any other claim on its column, wherever it is written.
    for edit in edits {
        if let ColumnEdit::Drop { old, optional } = edit {
            match old_index.get(&key(old)) {
                Some(&index) => fates[index] = Some(edit),
                None if *optional => {}
                None => return Err(missing(old)),
            }
        }
    }
    let (mut placements, mut defined) = (Vec::new(), HashSet::default());
    for edit in edits {
        let (old, optional, spec) = match edit {
            ColumnEdit::Drop { .. } => continue,
            ColumnEdit::Add { column, optional } => {
                let name = key(&column.name);
                let is_taken = old_index.contains_key(&name) | !defined.insert(name);
                if !(*optional && is_taken) {
                    placements.push(Placement { spec: column, is_new: true });
                }
                continue;
            }
            ColumnEdit::Change { old, column, optional } => (old, *optional, Some(column)),
            ColumnEdit::Rename { old, optional, .. } => (old, *optional, None),
        };
        let index = old_index.get(&key(old)).copied();
        if optional && index.is_none() {
            continue;
        }
        let is_placed = match index.filter(|&index| fates[index].is_none()) {
            Some(index) => {
                fates[index] = Some(edit);
                spec.is_some_and(|spec| spec.place.is_some())
            }
            // MariaDB lets a clause define again a column that the same statement added.
            None if server.mariadb && spec.is_some_and(|spec| defined.contains(&key(&spec.name))) => true,
            None => return Err(missing(old)),
        };
        if let Some(spec) = spec {
            defined.insert(key(&spec.name));
            placements.extend(is_placed.then_some(Placement { spec, is_new: false }));
        }
    }
    Ok(Sorted { fates, placements })
}

/// MySQL keeps a generated primary key in front of any FIRST, for as long as it is invisible. That is taken
/// for granted where a wrong guess would show in the types of the next table map.
fn keep_generated_key_first(old: &Table, columns: &mut [Slot], server: ServerKind) -> Result<()> {
    let is_key =
        |column: &Column| column.is_named("my_row_id") && column.kind == ColumnType::Int { bytes: 8, unsigned: true };
    let had_key = !server.mariadb && server.version >= 80030 && old.columns.first().is_some_and(is_key);
    let Some(at @ 1..) = columns.iter().position(|slot| had_key && is_key(&slot.column)) else { return Ok(()) };
    if columns[..at].iter().all(|slot| matches!(slot.column.kind, ColumnType::Int { bytes: 8, .. })) {
        return Err(unreadable("whether FIRST comes before `my_row_id` depends on that column's visibility"));
    }
    columns[..=at].rotate_right(1);
    Ok(())
}

fn position(columns: &[Slot], name: &str) -> Result<usize> {
    let wanted = key(name);
    columns.iter().position(|slot| slot.key == wanted).ok_or_else(|| missing(name))
}

/// A server reads the bytes of a label in the new character set, without converting them.
fn reread(labels: &[String], from: &str, to: &str) -> Vec<String> {
    let same_bytes = from == to || (from.starts_with("utf8") && to.starts_with("utf8"));
    let keeps_ascii =
        [from, to].iter().all(|charset| !matches!(*charset, "ucs2" | "utf16" | "utf16le" | "utf32" | "swe7"));
    let survives = |label: &str| same_bytes || (keeps_ascii && label.is_ascii());
    labels.iter().map(|label| if survives(label) { label } else { ColumnType::UNKNOWN_LABEL }.to_owned()).collect()
}

fn convert(column: &Column, from: &str, converted: Option<&Alphabet>) -> Column {
    let to = converted.map(|to| to.charset.as_str());
    let kind = match (&column.kind, to) {
        (ColumnType::Enum { labels }, Some(to)) => ColumnType::Enum { labels: reread(labels, from, to) },
        (ColumnType::Set { labels }, Some(to)) => ColumnType::Set { labels: reread(labels, from, to) },
        (ColumnType::Text { .. }, Some("binary")) => ColumnType::Binary,
        (ColumnType::Text { .. }, Some(charset)) => ColumnType::Text { charset: charset.to_owned() },
        (kind, _) => kind.clone(),
    };
    let collation = match converted {
        Some(to) if kind.is_collated() => to.collation.clone(),
        _ => column.collation.clone().filter(|_| kind.is_collated()),
    };
    let collation = collation.filter(|name| name != "binary");
    Column { name: column.name.clone(), kind, generated: column.generated, collation }
}

/// Keys are not tracked, so the bound never falls.
fn hidden_columns(old: &Table, layout: &Layout, server: ServerKind) -> usize {
    let bound = old.hidden_columns.saturating_add(layout.hidden_columns).min(MAX_KEY_PARTS);
    // On MariaDB, longer strings or another engine can turn any unique key into a hash.
    let may_lengthen = |edit: &ColumnEdit| {
        matches!(edit, ColumnEdit::Change { column, .. }
            if matches!(column.kind.resolve("binary", None), ColumnType::Text { .. } | ColumnType::Binary | ColumnType::Geometry))
    };
    let may_rehash = layout.sets_engine || layout.convert_to.is_some() || layout.edits.iter().any(may_lengthen);
    if server.mariadb && !old.columns.is_empty() && may_rehash { bound.max(MAX_KEYS) } else { bound }
}

fn missing(column: &str) -> Error {
    mismatch(&format!("names a column `{}` that the table did not have", printable(column)))
}

fn mismatch(what: &str) -> Error {
    Error::data(format!("the statement does not fit the known definition: it {what}"))
        .help("bring the target's table in line with the source's, then run `lontra skip`")
}
