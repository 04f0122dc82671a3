//! One plugin's filter or compute, run on one version of a table.

use std::mem::take;

use super::RouteFault;
use super::columns::{Reader, bit, store};
use super::definition::write_column;
use super::slice::{Place, Slice};
use crate::change::{Cell, Change, Column, Edit, Row, Table};
use crate::error::{Error, Result, printable};
use crate::sandbox::wit::Cells;
use crate::sandbox::{Job, Plan, Plugin};

/// What plugins may add to one batch. Each answer is limited too, but a batch has many.
pub const MAX_BATCH_OUTPUT: usize = 2 << 30;

/// The changes being routed.
pub struct Work {
    pub changes: Vec<Change>,
    /// Set for the changes that a filter dropped.
    pub dropped: Vec<bool>,
    pub output_bytes: usize,
    pub output_limit: usize,
}

pub struct Step {
    /// An index in the entry's plugins.
    pub plugin: usize,
    plan: Plan,
    readers: Vec<Reader>,
    pub writes: Vec<usize>,
    /// The table's columns as they reach this step.
    columns: Vec<Column>,
}

enum Answer {
    Kept(Vec<u32>),
    Computed(Vec<Cells>),
}

impl Step {
    /// Leaves `table` as the next step will find it.
    pub fn new(plugin: usize, plan: Plan, table: &mut Table) -> Self {
        let columns = table.columns.clone();
        let readers = plan.reads.columns.iter().map(|&at| Reader::new(at as usize, &columns[at as usize])).collect();
        let writes = plan.writes.iter().map(|written| write_column(table, written)).collect();
        Self { plugin, plan, readers, writes, columns }
    }

    pub fn filters(&self) -> bool {
        self.plan.job == Job::Filter
    }

    /// `members` are indexes in `work.changes`.
    ///
    /// A slice that fails is tried once more, on a new instance, and then by halves. That finds the row at
    /// fault, and lets through a slice that only as a whole was too much for the plugin's limits.
    pub fn run(&mut self, plugin: &mut Plugin, work: &mut Work, members: &[usize]) -> Result<(), RouteFault> {
        self.run_slices(plugin, work, members, true)
    }

    fn run_slices(
        &mut self,
        plugin: &mut Plugin,
        work: &mut Work,
        mut members: &[usize],
        retry: bool,
    ) -> Result<(), RouteFault> {
        while !members.is_empty() {
            let slice = Slice::gather(&self.readers, self.plan.reads.text_form, &work.changes, members)?;
            let taken;
            (taken, members) = members.split_at(slice.places.len());
            let mut answer = self.ask(plugin, &slice);
            if (retry || taken.len() == 1)
                && let Err(error) = &answer
            {
                let cause = error.cause.lines().next().unwrap_or_default();
                tracing::warn!("{}: {cause}; trying a new instance", plugin.code().label());
                answer = self.ask(plugin, &slice);
            }
            match (answer, taken) {
                (Ok(answer), _) => self.carry_out(&answer, &slice.places, work)?,
                (Err(error), &[only]) => return Err(RouteFault::at(&work.changes[only], error)),
                (Err(_), _) => {
                    drop(slice);
                    for half in taken.chunks(taken.len().div_ceil(2)) {
                        self.run_slices(plugin, work, half, false)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn ask(&mut self, plugin: &mut Plugin, slice: &Slice) -> Result<Answer> {
        match self.plan.job {
            Job::Filter => plugin.keep(&mut self.plan, &slice.rows).map(Answer::Kept),
            Job::Compute => plugin.evaluate(&mut self.plan, &slice.rows).map(Answer::Computed),
        }
    }

    fn carry_out(&self, answer: &Answer, places: &[Place], work: &mut Work) -> Result<(), RouteFault> {
        for place in places {
            let change = &mut work.changes[place.change];
            match answer {
                Answer::Kept(kept) => match (bit(kept, place.before), bit(kept, place.after)) {
                    (true, true) => {}
                    (false, false) => work.dropped[place.change] = true,
                    (false, true) => self.enter(change).map_err(|error| RouteFault::at(change, error))?,
                    (true, false) => leave(change),
                },
                Answer::Computed(columns) => {
                    work.output_bytes += self.write(columns, place, &mut change.edit);
                    if work.output_bytes > work.output_limit {
                        let cause = format!("plugins returned more than {} MiB for one batch", work.output_limit >> 20);
                        let help = "lower the pipeline's `memory`, which makes batches smaller";
                        return Err(RouteFault::at(change, Error::data(cause).help(help)));
                    }
                }
            }
        }
        Ok(())
    }

    /// Sets every written column in every image, so that none keeps a source value.
    #[inline]
    fn write(&self, columns: &[Cells], place: &Place, edit: &mut Edit) -> usize {
        let write = |row, image: &mut Row| -> usize {
            columns.iter().zip(&self.writes).map(|(cells, &column)| store(cells, row, image, column)).sum()
        };
        match edit {
            Edit::Insert { after } => write(place.after, after),
            Edit::Delete { before } => write(place.before, before),
            Edit::Update { before, after } | Edit::Replace { before, after } => {
                write(place.before, before) + write(place.after, after)
            }
        }
    }

    /// The target does not have the row, so the change must bring all of it.
    fn enter(&self, change: &mut Change) -> Result<()> {
        let after = match &mut change.edit {
            Edit::Update { before, after } => {
                self.complete(after, before)?;
                change.cascades = false;
                take(after)
            }
            Edit::Replace { after, .. } | Edit::Insert { after } => take(after),
            Edit::Delete { .. } => return Ok(()),
        };
        change.edit = Edit::Insert { after };
        Ok(())
    }

    fn complete(&self, after: &mut Row, before: &Row) -> Result<()> {
        for (index, column) in self.columns.iter().enumerate() {
            if after.cell(index) == Cell::Absent {
                after.set(index, before.cell(index));
            }
            if !(after.cell(index).is_known() || column.generated) {
                let name = printable(&column.name);
                return Err(Error::data(format!(
                    "a row entered its filter, but the source did not log all of `{name}`"
                ))
                .help("set `binlog_row_image = FULL` and `binlog_row_value_options = ''` on the source"));
            }
        }
        Ok(())
    }
}

/// The source deleted no row for an update, so nothing cascades. A replace holds a real delete, which may.
fn leave(change: &mut Change) {
    change.cascades &= matches!(change.edit, Edit::Replace { .. });
    if let Edit::Update { before, .. } | Edit::Replace { before, .. } = &mut change.edit {
        change.edit = Edit::Delete { before: take(before) };
    }
}
