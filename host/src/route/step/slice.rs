//! The row images that cross the boundary in one call.
//!
//! Both images of a change are always in the same slice: a partial after-image is completed from the
//! before-image, which must not have been rewritten yet.

use super::Gathered;
use crate::change::{Cell, Change, Column, Edit};
use crate::error::{Error, Result};
use crate::route::RouteFault;
use crate::route::columns::Reader;
use crate::sandbox::Plan;
use crate::sandbox::wit::Rows;

/// A slice closes once it holds this much.
const FULL_BYTES: usize = 1 << 20;
const MAX_CHANGE_BYTES: usize = 64 << 20;

/// A plan, and the means to read the columns that it declares.
pub struct Reads {
    pub plan: Plan,
    pub readers: Vec<Reader>,
}

/// Where one change's images are among a slice's rows. They are the same row if it has only one image, or
/// if the two agree on all that the plugin reads.
#[derive(Clone, Copy)]
pub struct Place {
    pub before: usize,
    pub after: usize,
}

pub struct Slice {
    pub rows: Rows,
    /// One for each change.
    pub places: Vec<Place>,
}

/// Gives `push` one of `members` after another, until their sizes fill a slice. Returns how many that took.
#[inline]
pub fn fill(
    changes: &[Change],
    members: &[usize],
    mut push: impl FnMut(&Change) -> Result<usize>,
) -> Result<usize, RouteFault> {
    let mut total = 0;
    for (count, &member) in members.iter().enumerate() {
        let change = &changes[member];
        let bytes = push(change).map_err(|error| RouteFault::at(change, error))?;
        if bytes > MAX_CHANGE_BYTES {
            let error = Error::data(format!("it reads more than {} MiB of one change", MAX_CHANGE_BYTES >> 20))
                .help("keep the large column from the plugin; columns that it does not declare may be of any size");
            return Err(RouteFault::at(change, error));
        }
        total += bytes;
        if total >= FULL_BYTES {
            return Ok(count + 1);
        }
    }
    Ok(members.len())
}

/// Brings one column's cells into the processor's cache, and gives their size. A batch is far larger than that cache,
/// and in a loop this short the misses overlap.
fn warm(changes: &[Change], members: &[usize], column: usize) -> usize {
    const LINE: usize = 64;
    let (mut bytes, mut sum) = (0, 0);
    for edit in members.iter().map(|&member| &changes[member].edit) {
        for image in [edit.before(), edit.after()] {
            if let Some(Cell::Value(value)) = image.map(|image| image.cell(column)) {
                let last = value.bytes.len().saturating_sub(1);
                sum ^= [0, LINE.min(last), last].iter().fold(0, |sum, &at| sum ^ value.bytes.get(at).unwrap_or(&0));
                bytes += value.bytes.len();
            }
        }
    }
    std::hint::black_box(sum);
    bytes
}

impl Reads {
    pub fn new(plan: Plan, columns: &[Column]) -> Self {
        Self::through(plan, columns, |index| index)
    }

    /// For a plugin that was shown only some of the columns. `place` finds one of those among them all.
    pub fn through(plan: Plan, columns: &[Column], place: impl Fn(usize) -> usize) -> Self {
        let places = plan.needs.reads.columns.iter().map(|&shown| place(shown as usize));
        Self { readers: places.map(|at| Reader::new(at, &columns[at])).collect(), plan }
    }

    pub fn gather(&self, changes: &[Change], members: &[usize]) -> Result<Gathered<Slice>, RouteFault> {
        let form = self.plan.needs.reads.text_form;
        let rows = Rows { count: 0, columns: self.readers.iter().map(|reader| reader.no_cells(form)).collect() };
        let mut slice = Slice { rows, places: Vec::with_capacity(members.len()) };
        for (reader, cells) in self.readers.iter().zip(&mut slice.rows.columns) {
            let bytes = warm(changes, members, reader.index);
            cells.values.reserve(2 * members.len(), bytes.min(FULL_BYTES));
        }
        let members = fill(changes, members, |change| slice.push_change(&self.readers, &change.edit))?;
        Ok(Gathered { question: slice, members })
    }
}

impl Slice {
    #[inline]
    fn push_change(&mut self, readers: &[Reader], edit: &Edit) -> Result<usize> {
        let before = self.rows.count as usize;
        let bytes = match edit {
            Edit::Insert { after: only } | Edit::Delete { before: only } => {
                self.push_row(readers, |at| only.cell(at))?
            }
            Edit::Update { before: old, .. } | Edit::Replace { before: old, .. } => {
                let differs = readers.iter().any(|reader| old.cell(reader.index) != edit.new_cell(reader.index));
                let old_bytes = self.push_row(readers, |at| old.cell(at))?;
                old_bytes + if differs { self.push_row(readers, |at| edit.new_cell(at))? } else { 0 }
            }
        };
        self.places.push(Place { before, after: self.rows.count as usize - 1 });
        Ok(bytes)
    }

    #[inline]
    fn push_row<'a>(&mut self, readers: &[Reader], cell: impl Fn(usize) -> Cell<'a>) -> Result<usize> {
        let (row, mut bytes) = (self.rows.count as usize, 0);
        for (reader, cells) in readers.iter().zip(&mut self.rows.columns) {
            bytes += reader.push(cell(reader.index), row, cells)?;
        }
        self.rows.count += 1;
        Ok(bytes)
    }
}
