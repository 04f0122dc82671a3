//! The row images that cross the boundary in one call.
//!
//! Both images of a change are always in the same slice: a partial after-image is completed from the
//! before-image, which must not have been rewritten yet.

use super::RouteFault;
use super::columns::Reader;
use crate::change::{Cell, Change, Edit};
use crate::error::{Error, Result};
use crate::sandbox::wit::{Rows, TextForm};

/// A slice closes once it holds this much.
const FULL_BYTES: usize = 1 << 20;
const MAX_CHANGE_BYTES: usize = 64 << 20;

/// Where one change's images are among a slice's rows. They are the same row if it has only one image, or
/// if the two agree on all that the plugin reads.
#[derive(Clone, Copy)]
pub struct Place {
    /// Its index in the batch.
    pub change: usize,
    pub before: usize,
    pub after: usize,
}

pub struct Slice {
    pub rows: Rows,
    pub places: Vec<Place>,
}

impl Slice {
    /// Takes as many of `members`, which are indexes in `changes`, as fit: at least one.
    pub fn gather(
        readers: &[Reader],
        form: TextForm,
        changes: &[Change],
        members: &[usize],
    ) -> Result<Self, RouteFault> {
        let rows = Rows { count: 0, columns: readers.iter().map(|reader| reader.no_cells(form)).collect() };
        let (mut slice, mut bytes) = (Self { rows, places: Vec::with_capacity(members.len()) }, 0);
        for &member in members {
            let change = &changes[member];
            bytes += slice.push_change(readers, member, &change.edit).map_err(|error| RouteFault::at(change, error))?;
            if bytes >= FULL_BYTES {
                break;
            }
        }
        Ok(slice)
    }

    fn push_change(&mut self, readers: &[Reader], change: usize, edit: &Edit) -> Result<usize> {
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
        if bytes > MAX_CHANGE_BYTES {
            return Err(Error::data(format!("it reads more than {} MiB of one change", MAX_CHANGE_BYTES >> 20))
                .help("keep the large column from the plugin; columns that it does not declare may be of any size"));
        }
        self.places.push(Place { change, before, after: self.rows.count as usize - 1 });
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
