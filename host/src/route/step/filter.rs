//! Drops rows. One that is updated into the set is inserted, and one that is updated out of it is deleted.

use std::mem::take;

use super::slice::{Reads, Slice};
use super::{Call, Gathered};
use crate::change::{Cell, Change, Column, Edit, Row, Txn};
use crate::error::{Error, Result, printable};
use crate::route::RouteFault;
use crate::route::work::Work;
use crate::sandbox::wit::bit;
use crate::sandbox::{Plan, Plugin};

pub struct Filter {
    reads: Reads,
    columns: Vec<Column>,
}

impl Filter {
    pub fn new(plan: Plan, columns: &[Column]) -> Self {
        Self { reads: Reads::new(plan, columns), columns: columns.to_vec() }
    }

    /// The target does not have the row, so the change must bring all of it.
    fn enter(&self, change: &mut Change) -> Result<()> {
        let after = match &mut change.edit {
            Edit::Update { before, after } => {
                complete(after, before);
                require_whole(after, &self.columns).map_err(|error| error.about("a row entered its filter"))?;
                change.cascades = false;
                take(after)
            }
            Edit::Replace { after, .. } | Edit::Insert { after } => take(after),
            Edit::Delete { .. } => return Ok(()),
        };
        change.edit = Edit::Insert { after };
        Ok(())
    }
}

impl Call for Filter {
    type Question = Slice;
    type Answer = Vec<u32>;

    fn gather(&self, changes: &[Change], _: &[Txn], members: &[usize]) -> Result<Gathered<Slice>, RouteFault> {
        self.reads.gather(changes, members)
    }

    fn ask(&mut self, plugin: &mut Plugin, slice: &Slice) -> Result<Vec<u32>> {
        plugin.keep(&mut self.reads.plan, &slice.rows)
    }

    fn carry_out(
        &self,
        (slice, members): (&Slice, &[usize]),
        kept: Vec<u32>,
        work: &mut Work,
        onward: &mut Vec<usize>,
    ) -> Result<(), RouteFault> {
        for (place, &member) in slice.places.iter().zip(members) {
            match (bit(&kept, place.before), bit(&kept, place.after)) {
                (true, true) => {}
                (false, false) => {
                    work.dropped[member] = true;
                    continue;
                }
                (false, true) => self.enter(&mut work.changes[member]).map_err(|error| work.fault(member, error))?,
                (true, false) => leave(&mut work.changes[member]),
            }
            onward.push(member);
        }
        Ok(())
    }
}

/// Gives an update's after-image the cells that it left out because they did not change.
pub fn complete(after: &mut Row, before: &Row) {
    for (index, cell) in before.cells().enumerate() {
        if after.cell(index) == Cell::Absent {
            after.set(index, cell);
        }
    }
}

pub fn require_whole(row: &Row, columns: &[Column]) -> Result<()> {
    let unknown = columns.iter().enumerate().find(|(index, column)| !(row.cell(*index).is_known() || column.generated));
    unknown.map_or(Ok(()), |(_, column)| {
        Err(Error::data(format!("the source did not log all of `{}`", printable(&column.name)))
            .help("set `binlog_row_image = FULL` and `binlog_row_value_options = ''` on the source"))
    })
}

/// The source deleted no row for an update, so nothing cascades. A replace holds a real delete, which may.
fn leave(change: &mut Change) {
    change.cascades &= matches!(change.edit, Edit::Replace { .. });
    if let Edit::Update { before, .. } | Edit::Replace { before, .. } = &mut change.edit {
        change.edit = Edit::Delete { before: take(before) };
    }
}
