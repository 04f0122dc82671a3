//! Stops DDL and the copy from giving withheld values a way to the target.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::sync::Arc;

use super::Job;
use super::view::{Fate, Projector, View};
use crate::change::{Column, ColumnType, Table};
use crate::error::{Error, Result, printable};
use crate::schema::Mapping;
use crate::schema::effect::Effect;

const GIVE_IT_AN_ENTRY: &str = "give it an entry of its own, which withholds what it should, or put it in `skip`";

impl Job<'_> {
    /// Though the target runs no DDL, a withheld column can take the name of one that passes.
    pub(super) fn check_ignored(&mut self, effect: &Effect) -> Result<()> {
        let mut check = |before: &Arc<Table>, after: &Arc<Table>, origin: &dyn Fn(usize) -> Option<usize>| {
            let (earlier, later) = (self.views_or_names(before)?, self.views_or_names(after)?);
            for (was, view) in earlier.iter().zip(&later).filter(|(_, view)| view.is_known) {
                let escapes =
                    |&index: &usize| origin(index).is_some_and(|origin| was.hides(origin)) && !view.hides(index);
                if let Some(index) = (0..after.columns.len()).find(escapes) {
                    let name = printable(&after.columns[index].name);
                    return Err(Error::data(format!(
                        "withheld values of {} would pass as `{name}` of {}",
                        before.name, after.name
                    ))
                    .help("put the new names in the config, then run `lontra skip`"));
                }
            }
            Ok(())
        };
        match effect {
            Effect::Altered(altered) => check(&altered.before, &altered.after, &|index| altered.origins[index]),
            Effect::Renamed(moves) => moves.iter().try_for_each(|moved| check(&moved.before, &moved.after, &Some)),
            _ => Ok(()),
        }
    }

    /// Fails if the table may be a copy of values that are withheld from another.
    pub(super) fn check_new_table(&mut self, created: &Arc<Table>) -> Result<()> {
        if !self.mapping.has_plugins() || self.mapping.fan_out(&created.name).iter().all(|to| to.listed) {
            return Ok(());
        }
        let views = self.views(created)?;
        let shares_a_name =
            |table: &Table| table.columns.iter().any(|column| created.column_index(&column.name).is_some());
        let related = self.history.tables().filter(|table| table.name != created.name && shares_a_name(table));
        let (mut suspicion, mut has_clear_twin, mut has_guarded_twin) = (None, false, false);
        for table in related.cloned().collect::<Vec<_>>() {
            let is_twin = table.columns.len() == created.columns.len()
                && table.columns.iter().zip(&created.columns).all(|(one, other)| one.is_named(&other.name));
            let theirs = self.views_or_names(&table)?;
            let found = theirs.iter().find_map(|other| leak(other, &views, is_twin));
            let same_entries = theirs.iter().map(|view| view.to.entry).eq(views.iter().map(|view| view.to.entry));
            has_clear_twin |= is_twin && found.is_none() && same_entries;
            has_guarded_twin |= is_twin && found.is_some();
            suspicion = suspicion.or(found);
        }
        // Such as the shadow that a migration tool makes of a table that has always gone in the clear.
        let Some(suspicion) = suspicion.filter(|_| has_guarded_twin || !has_clear_twin) else { return Ok(()) };
        Err(Error::data(format!("the new table {} {suspicion}", created.name)).help(GIVE_IT_AN_ENTRY))
    }
}

/// An error for each of `copied` that looks like a backup of one of `known`, and would pass what that holds back.
///
/// A whole schema has many tables that merely share a column name, so one table must have all the names of the other.
pub fn suspected_backups(
    copied: &[Arc<Table>],
    known: &[Arc<Table>],
    mapping: &dyn Mapping,
    projector: &mut dyn Projector,
) -> Vec<Error> {
    let mut views = |table: &Arc<Table>| -> Vec<View> {
        let followed = mapping.fan_out(&table.name).into_iter();
        followed.filter_map(|to| View::new(table, to, projector).ok()).collect()
    };
    let names = |table: &Table| -> BTreeSet<String> { table.columns.iter().map(|it| it.name.to_lowercase()).collect() };
    let treated = known.iter().flat_map(&mut views).filter(|view| view.to.treatment.is_some());
    let mut guarded: Vec<_> = treated.map(|view| (names(&view.source), view)).collect();
    // One shard stands for all that are like it.
    guarded.dedup_by(|(ours, one), (theirs, other)| {
        ours == theirs && one.to.entry == other.to.entry && one.has_shape_of(other)
    });
    let suspect = |table: &Arc<Table>| {
        let (ours, views) = (names(table), views(table));
        let others = guarded.iter().filter(|(_, other)| other.source.name != table.name);
        let mut alike = others.filter(|(theirs, _)| ours.is_subset(theirs) || ours.is_superset(theirs));
        let suspicion = alike.find_map(|(theirs, other)| leak(other, &views, ours == *theirs))?;
        Some(Error::data(format!("{} is not copied, since it {suspicion}", table.name)).help(GIVE_IT_AN_ENTRY))
    };
    copied.iter().filter(|table| !mapping.fan_out(&table.name).iter().all(|to| to.listed)).filter_map(suspect).collect()
}

/// What a new table with these views would pass, though `other` holds it back.
fn leak(other: &View, views: &[View], is_twin: bool) -> Option<String> {
    let table = &other.source.name;
    // Under fan-out, one view may rightly pass what another withholds.
    let fellow = views.iter().find(|view| view.to.treatment == other.to.treatment && view.to.entry == other.to.entry);
    let views = fellow.map_or(views, std::slice::from_ref);
    let passes =
        |name: &str| views.iter().any(|view| view.source.column_index(name).is_some_and(|index| !view.hides(index)));
    let mut columns = other.source.columns.iter().enumerate();
    if let Some((index, column)) = columns.find(|(index, column)| other.hides(*index) && passes(&column.name)) {
        let how = if other.places[index].is_some() { "a plugin rewrites in" } else { "is withheld from" };
        return Some(format!("has a column `{}`, which {how} {table}", printable(&column.name)));
    }
    let is_guarded = other.projection.filtered || !other.is_known;
    let is_treated_alike = views.iter().all(|view| view.to.treatment == other.to.treatment);
    (is_twin && is_guarded && !is_treated_alike)
        .then(|| format!("has the columns of {table}, which is not replicated in full"))
}

/// Fails unless every column that the table keeps is treated after the statement as it was before.
pub fn check_kept(before: &View, after: &View, origins: &[Option<usize>]) -> Result<()> {
    let resync = "change the target's table yourself, run `lontra skip`, and then `lontra resync` for the table";
    for (index, origin) in origins.iter().enumerate() {
        let (column, fate) = (&after.source.columns[index], after.fate(index));
        let name = printable(&column.name);
        let Some(origin) = *origin else {
            if let Fate::Rewritten(_) = fate {
                let cause = format!(
                    "a plugin rewrites its new column `{name}`, and the target cannot do so for the rows that it has"
                );
                return Err(Error::data(cause).help(resync));
            }
            continue;
        };
        let was = &before.source.columns[origin];
        if !before.fate(origin).is_like(fate) || before.hides(origin) != after.hides(index) {
            let (old, verb) = (printable(&was.name), if after.hides(index) { "would" } else { "would no longer" });
            let cause = match was.is_named(&column.name) {
                true => format!("its column `{name}` {verb} be withheld or rewritten"),
                false => format!("its column `{old}` is renamed to `{name}`, and so {verb} be withheld or rewritten"),
            };
            return Err(Error::data(cause).help(
                "put the new names in the config, then run `lontra resume`; if the columns have traded names, also rename \
                 them on the target and run `lontra skip`",
            ));
        }
        if after.places[index].is_some() && after.hides(index) && !keeps_values(was, column) {
            let cause = format!(
                "its column `{name}` changes its type, and the target cannot convert what a plugin has made of it"
            );
            return Err(Error::data(cause).help(resync));
        }
    }
    let names =
        |view: &View| view.added().map(|column| (column.name.to_lowercase(), column.kind.clone())).collect::<Vec<_>>();
    if names(before) != names(after) {
        return Err(Error::data("the columns that its plugins add are no longer the same").help(resync));
    }
    if before.name() != after.name() {
        return Err(Error::data(format!("its plugins now send it to {}", after.name())).help(resync));
    }
    Ok(())
}

/// A filter knows columns by name, so it would judge other values than it has so far.
pub fn check_filter(before: &View, after: &View, origins: &[Option<usize>]) -> Result<()> {
    let is_reused = |(column, origin): &(&Column, &Option<usize>)| {
        before.source.column_index(&column.name).is_some_and(|index| **origin != Some(index))
    };
    match after.source.columns.iter().zip(origins).find(is_reused) {
        Some((column, _)) if after.projection.filtered => Err(Error::data(format!(
            "the name `{}` passes to another column, and a filter may read it",
            printable(&column.name)
        ))
        .help("fit the config to the new names and change the target's table yourself; then run `lontra skip`")),
        _ => Ok(()),
    }
}

fn keeps_values(was: &Column, now: &Column) -> bool {
    match (&was.kind, &now.kind) {
        (ColumnType::Int { .. } | ColumnType::Text { .. } | ColumnType::Enum { .. } | ColumnType::Set { .. }, kind) => {
            discriminant(&was.kind) == discriminant(kind)
        }
        (ColumnType::Decimal { scale: old, .. }, ColumnType::Decimal { scale: new, .. }) => old == new,
        (old, new) => old == new,
    }
}
