//! Finds the definitions that the history lacks, and checks that both sides cascade alike.
//!
//! The source shows its tables as they are now, but the stream needs them as they were at its position, so the
//! binlog is read ahead once. A table that no DDL touches there was as the source has it now. One that DDL does
//! touch was as the target has it, provided that this DDL leads from there to the source's present definition.
//! Failing that, and always where the target is merged or shared, the DDL is undone if it can be.

mod cascades;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use tracing::warn;

use crate::capture::{Resume, Scan, Source};
use crate::change::{Column, ColumnType, Table, TableName};
use crate::config::Tables;
use crate::error::{Error, Result};
use crate::mysql::catalog::{self, UniqueColumns};
use crate::mysql::grants::On;
use crate::schema::{DatabaseDefaults, Earlier, History, Mapping, Revision, Rewind};
use crate::target::mysql::Inspector;
use cascades::unlike_cascades;

/// Errs towards a match, as in a comment. That only defers a check, or asks for a later start.
pub static MAY_CHANGE_FOREIGN_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(foreign|references|rename|change|drop\s+(table|constraint|database|schema))\b")
        .expect("the pattern is constant")
});
static MOVES_A_COLUMN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?is-u)\b(modify|change)\b.*\b(after|first)\b").expect("the pattern is constant"));

pub struct Survey {
    pub source_keys: UniqueColumns,
    /// To be added to the history.
    pub revisions: Vec<Revision>,
    /// Mapped tables of the source that the target lacks.
    pub missing: Vec<TableName>,
    /// Tables whose shape at the position cannot be known. They stay out of the history, so their rows pause.
    pub shapeless: Vec<TableName>,
}

/// A table or database as each side has it now, under the source's name.
struct Sides<T> {
    source: Option<T>,
    target: Option<T>,
    /// In every detail, and not only in what rows need.
    identical: bool,
}

/// What the DDL ahead of the position does.
#[derive(Default)]
struct Ahead {
    tables: BTreeSet<TableName>,
    /// Those whose foreign keys it may change.
    rekeyed: BTreeSet<TableName>,
    /// Those in which it moves a column to where the target has it already.
    moved_in_vain: BTreeSet<TableName>,
    databases: BTreeSet<String>,
    history: History,
    rewind: Rewind,
}

pub async fn survey(source: &mut Source, target: &mut Inspector, tables: &Tables, resume: &Resume) -> Result<Survey> {
    let history = &resume.history;
    let mut revisions = forget_unmapped(history, tables)?;
    let source_keys = catalog::unique_columns(&mut source.session).await?;
    let on_source: BTreeSet<TableName> = source_keys.keys().cloned().collect();
    let targets: BTreeSet<TableName> = target.table_names().await?.into_iter().collect();
    let candidates = targets.iter().flat_map(|name| tables.named_sources(name)).chain(on_source.iter().cloned());
    // Where a plugin of the user's may choose the target, the binding finds out whether that exists.
    let with_target = |name| {
        let mut followed = Mapping::fan_out(tables, &name).into_iter().filter(|to| to.stands_in_for.is_none());
        followed.find(|to| targets.contains(&to.target) || to.may_redirect).map(|to| (name, to.target))
    };
    let on_target: BTreeMap<TableName, TableName> = candidates.filter_map(with_target).collect();
    let exact = tables.entries().iter().filter_map(|entry| entry.exact.as_ref());
    for name in on_target.keys().chain(exact) {
        source.grants.require(&["SELECT"], On::Table(name)).map_err(|error| source.blame(error))?;
    }

    // At the very start, a table that only the target has may be one that the source has dropped since.
    let starting = history.tables().next().is_none();
    let unknown = |name: &&TableName| history.table(name).is_none() && (starting || on_source.contains(name));
    let new_tables =
        describe(source, target, on_target.keys().filter(unknown).map(|name| (name, &on_target[name])).collect())
            .await?;
    // An earlier version stored no collations and no primary keys.
    let incomplete = history.tables().filter(|table| is_incomplete(table) && tables.follow(&table.name).is_some());
    let completed = catalog::describe(&mut source.session, incomplete.map(|table| &table.name)).await?;
    let mut new_databases = databases(source, target, tables).await?;
    let unlike = unlike_cascades(source, target, tables, &on_target).await?;
    source.check_logs(new_databases.keys(), tables).await.map_err(|error| source.blame(error))?;
    new_databases.retain(|name, _| history.database(name).is_none());
    source.read_head().await?;

    let reads_ahead = !new_tables.is_empty()
        || !completed.is_empty()
        || !unlike.is_empty()
        || new_databases.values().any(|sides| !sides.identical && sides.target.is_some());
    let ahead = if reads_ahead {
        read_ahead(source, tables, resume, &new_tables, &new_databases).await?
    } else {
        Ahead::default()
    };
    let explained = |name| ahead.rekeyed.contains(name) || (ahead.tables.contains(name) && !on_source.contains(name));
    let unexplained = unlike.iter().find(|(key, _)| !explained(&key.child) && !explained(&key.parent));
    if let Some((_, error)) = unexplained {
        return Err(error.clone());
    }

    for (name, now) in completed.into_iter().filter(|(name, _)| !ahead.tables.contains(name)) {
        let complete = history.table(&name).and_then(|known| complete(known, now.table));
        revisions.extend(complete.map(|table| Revision::Table(name, Some(Arc::new(table)))));
    }
    let mut shapeless = Vec::new();
    for (name, sides) in new_tables {
        match at_position(&name, sides, &ahead, tables) {
            Earlier::Was(table) => revisions.push(Revision::Table(name, Some(Arc::new(table)))),
            Earlier::Absent => {}
            Earlier::Unknown => shapeless.push(name),
        }
    }
    for (name, sides) in new_databases {
        let defaults = if ahead.databases.contains(&name) { sides.target } else { sides.source };
        revisions.extend(defaults.map(|defaults| Revision::Database(name, Some(defaults))));
    }
    let missing =
        on_source.into_iter().filter(|name| tables.follow(name).is_some() && !on_target.contains_key(name)).collect();
    Ok(Survey { source_keys, revisions, missing, shapeless })
}

fn at_position(name: &TableName, sides: Sides<Arc<Table>>, ahead: &Ahead, tables: &Tables) -> Earlier {
    if !ahead.tables.contains(name) {
        return sides.source.map_or(Earlier::Absent, |table| Earlier::Was(Arc::unwrap_or_clone(table)));
    }
    let followed = Mapping::fan_out(tables, name);
    let is_pooled = followed.iter().any(|to| to.merged || to.shared);
    let has_plugins = followed.iter().any(|to| to.treatment.is_some());
    let (replayed, now) = (ahead.history.table(name).map(Arc::as_ref), sides.source.as_deref());
    let undone = ahead.rewind.earlier(name, now);
    // A target that has an added column is itself past the position, unless another table has brought it there.
    let is_past = |was: &Table| {
        let mut added =
            now.iter().flat_map(|now| &now.columns).filter(|column| was.column_index(&column.name).is_none());
        added.any(|column| sides.target.as_ref().is_some_and(|target| target.column_index(&column.name).is_some()))
    };
    let is_undone = matches!(&undone, Earlier::Was(was) if !is_past(was));
    let leads_to_now = same_shape(replayed, now) && !(sides.identical && ahead.moved_in_vain.contains(name));
    // With nothing left on the source to compare, only a table that passes as it is can be trusted.
    match sides.target.as_deref().filter(|_| leads_to_now && !(has_plugins && now.is_none())) {
        _ if is_pooled || is_undone || (has_plugins && undone == Earlier::Absent) => undone,
        Some(target) => Earlier::Was(match replayed.zip(now) {
            Some((replayed, now)) if !same_rules(replayed, now) => without_rules(target),
            _ => target.clone(),
        }),
        None if undone == Earlier::Absent && sides.target.is_none() => undone,
        None => Earlier::Unknown,
    }
}

fn same_rules(one: &Table, other: &Table) -> bool {
    (&one.collation, &one.primary_key) == (&other.collation, &other.primary_key)
        && one.columns.iter().zip(&other.columns).all(|(one, other)| one.collation == other.collation)
}

/// The target's own key and collations must not be taken for the source's.
fn without_rules(table: &Table) -> Table {
    let columns = table.columns.iter().map(|column| Column { collation: None, ..column.clone() }).collect();
    Table { columns, collation: None, primary_key: None, ..table.clone() }
}

fn is_incomplete(table: &Table) -> bool {
    let lacks_collation =
        |column: &Column| matches!(column.kind, ColumnType::Text { .. }) && column.collation.is_none();
    table.primary_key.is_none() || table.collation.is_none() || table.columns.iter().any(lacks_collation)
}

/// The history may know labels that the catalog cannot print, so its types stay.
fn complete(known: &Table, now: Table) -> Option<Table> {
    same_shape(Some(known), Some(&now)).then(|| {
        let columns = known.columns.iter().zip(now.columns);
        let columns = columns.map(|(known, now)| Column { collation: now.collation, ..known.clone() }).collect();
        Table { columns, collation: now.collation, primary_key: now.primary_key, ..known.clone() }
    })
}

/// DDL passes a table by while it is out of the config, so its definition must be read again if it returns.
fn forget_unmapped(history: &History, tables: &Tables) -> Result<Vec<Revision>> {
    let (kept, left): (Vec<_>, Vec<_>) =
        history.tables().map(|table| &table.name).partition(|name| Mapping::follow(tables, name).is_some());
    if let (Some(example), true) = (left.first(), kept.is_empty()) {
        return Err(Error::setup(format!("the checkpoint under this name is for other tables, such as {example}, and the config maps none of them"))
            .help("correct `from`; or give this pipeline a name of its own; or start it afresh with `lontra reset PIPELINE --to START`"));
    }
    let forget = |name: &TableName| {
        warn!("{name} has left the config, and its changes are no longer replicated");
        Revision::Table(name.clone(), None)
    };
    Ok(left.into_iter().map(forget).collect())
}

/// `names` has each table's name on the source and on the target.
async fn describe(
    source: &mut Source,
    target: &mut Inspector,
    names: BTreeMap<&TableName, &TableName>,
) -> Result<BTreeMap<TableName, Sides<Arc<Table>>>> {
    let mut ours = catalog::describe(&mut source.session, names.keys().copied()).await?;
    let theirs = target.describe(&names.values().copied().cloned().collect::<Vec<_>>()).await?;
    let sides = |(name, target_name): (&TableName, &TableName)| {
        let both = ours.get(name).zip(theirs.get(target_name));
        let identical = both
            .is_some_and(|(ours, theirs)| ours.details == theirs.details && ours.table.columns == theirs.table.columns);
        let target = theirs.get(target_name).map(|found| Arc::new(Table { name: name.clone(), ..found.table.clone() }));
        (name.clone(), Sides { source: ours.remove(name).map(|found| Arc::new(found.table)), target, identical })
    };
    Ok(names.into_iter().map(sides).collect())
}

async fn databases(
    source: &mut Source,
    target: &mut Inspector,
    tables: &Tables,
) -> Result<BTreeMap<String, Sides<DatabaseDefaults>>> {
    let theirs = target.databases().await?;
    let sides = |(name, defaults): (String, DatabaseDefaults)| {
        let target = theirs.get(&tables.database(&name)?.target).cloned();
        Some((name, Sides { identical: target.as_ref() == Some(&defaults), source: Some(defaults), target }))
    };
    Ok(catalog::databases(&mut source.session).await?.into_iter().filter_map(sides).collect())
}

fn same_shape(one: Option<&Table>, other: Option<&Table>) -> bool {
    let same_column = |(one, other): (&Column, &Column)| {
        let same_kind = match (one.kind.labels(), other.kind.labels()) {
            (Some(ours), Some(theirs)) => {
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| ColumnType::same_label(a, b))
            }
            _ => one.kind == other.kind,
        };
        same_kind && one.is_named(&other.name) && one.generated == other.generated
    };
    match (one, other) {
        (Some(one), Some(other)) => {
            one.columns.len() == other.columns.len() && one.columns.iter().zip(&other.columns).all(same_column)
        }
        _ => one.is_none() && other.is_none(),
    }
}

async fn read_ahead(
    source: &Source,
    tables: &Tables,
    resume: &Resume,
    new_tables: &BTreeMap<TableName, Sides<Arc<Table>>>,
    new_databases: &BTreeMap<String, Sides<DatabaseDefaults>>,
) -> Result<Ahead> {
    let mut ahead = Ahead { history: resume.history.clone(), ..Ahead::default() };
    for (name, sides) in new_tables {
        ahead.history.revise(Revision::Table(name.clone(), sides.target.clone()));
    }
    for (name, sides) in new_databases {
        ahead.history.revise(Revision::Database(name.clone(), sides.target.clone().or(sides.source.clone())));
    }
    let scanned = Scan::definitions(source, resume, tables, |parsed, statement| {
        let named = parsed.tables();
        ahead.rewind.note(parsed);
        let order = |history: &History| {
            let columns =
                |name| Some(history.table(name)?.columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>());
            named.iter().map(columns).collect::<Vec<_>>()
        };
        let before = order(&ahead.history);
        for revision in ahead.history.apply(parsed, statement, tables).revisions {
            match revision {
                Revision::Table(name, _) => ahead.tables.insert(name),
                Revision::Database(name, _) => ahead.databases.insert(name),
                Revision::Debts(..) => false,
            };
        }
        if MOVES_A_COLUMN.is_match(&statement.sql) && order(&ahead.history) == before {
            ahead.moved_in_vain.extend(named.iter().cloned());
        }
        if MAY_CHANGE_FOREIGN_KEYS.is_match(&statement.sql) {
            ahead.rekeyed.extend(named.iter().cloned());
        }
        ahead.tables.extend(named);
    });
    scanned.await.map_err(|error| source.blame(error)).map(|()| ahead)
}
