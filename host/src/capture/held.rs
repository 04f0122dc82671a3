//! The changes of a transaction that has not committed yet. Past a page of them, they can wait on disk.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, SeekFrom, Write};
use std::sync::Arc;

use crate::change::{Change, Edit, Origin, Table};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Held {
    disk: Option<Box<Disk>>,
    /// These follow the ones on disk.
    recent: Vec<Change>,
    weight: usize,
}

/// An unnamed file, which goes with the process.
struct Disk {
    file: File,
    pages: Vec<Page>,
    tables: Vec<Arc<Table>>,
    /// The pages that have been taken from the front.
    taken: usize,
}

struct Page {
    offset: u64,
    changes: usize,
}

impl Held {
    pub fn push(&mut self, change: Change) {
        self.weight += change.weight();
        self.recent.push(change);
    }

    /// What it holds in memory.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn len(&self) -> usize {
        self.recent.len() + self.disk.iter().flat_map(|disk| &disk.pages).map(|page| page.changes).sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_spilled(&self) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.taken < disk.pages.len())
    }

    pub fn spill(&mut self) -> Result<()> {
        let disk = match &mut self.disk {
            Some(disk) => disk,
            none => none.insert(Box::new(Disk {
                file: tempfile::tempfile().map_err(spill_error)?,
                pages: Vec::new(),
                tables: Vec::new(),
                taken: 0,
            })),
        };
        self.weight = 0;
        disk.write(std::mem::take(&mut self.recent))
    }

    /// Keeps the first `len` changes.
    pub fn truncate(&mut self, len: usize) -> Result<()> {
        while self.len() - self.recent.len() > len
            && let Some(disk) = &mut self.disk
        {
            self.recent = disk.read(disk.pages.len() - 1)?;
            disk.pages.pop();
        }
        let undone = self.recent.split_off(len + self.recent.len() - self.len());
        self.weight = match self.disk {
            Some(_) => self.recent.iter().map(Change::weight).sum(),
            None => self.weight - undone.iter().map(Change::weight).sum::<usize>(),
        };
        Ok(())
    }

    /// Takes the earliest page. Once nothing is on disk, that is all the rest.
    pub fn take_page(&mut self) -> Result<Vec<Change>> {
        match &mut self.disk {
            Some(disk) if disk.taken < disk.pages.len() => {
                disk.taken += 1;
                disk.read(disk.taken - 1)
            }
            _ => Ok(std::mem::take(self).recent),
        }
    }
}

impl Disk {
    fn write(&mut self, changes: Vec<Change>) -> Result<()> {
        self.pages
            .push(Page { offset: self.file.seek(SeekFrom::End(0)).map_err(spill_error)?, changes: changes.len() });
        let mut out = BufWriter::new(&self.file);
        for change in changes {
            let table = self.tables.iter().rposition(|table| Arc::ptr_eq(table, &change.table)).unwrap_or_else(|| {
                self.tables.push(change.table.clone());
                self.tables.len() - 1
            });
            rmp_serde::encode::write(&mut out, &(table, change.cascades, change.edit)).map_err(spill_error)?;
        }
        out.flush().map_err(spill_error)
    }

    fn read(&mut self, page: usize) -> Result<Vec<Change>> {
        self.file.seek(SeekFrom::Start(self.pages[page].offset)).map_err(spill_error)?;
        let mut input = BufReader::new(&self.file);
        let mut change = |_| {
            let (table, cascades, edit): (usize, bool, Edit) = rmp_serde::from_read(&mut input).map_err(spill_error)?;
            Ok(Change { table: self.tables[table].clone(), edit, txn: 0, origin: Origin::Stream, cascades })
        };
        (0..self.pages[page].changes).map(&mut change).collect()
    }
}

pub fn spill_error(error: impl std::fmt::Display) -> Error {
    Error::transient(format!("cannot keep a large transaction on disk: {error}"))
        .help(format!("free space in {}, or point TMPDIR at a larger disk", std::env::temp_dir().display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::{Cell, Encoded, Encoding, TableName};

    #[test]
    fn a_rollback_reaches_into_spilled_pages() {
        let table = Arc::new(Table { name: TableName::new("d", "t"), ..Table::default() });
        let mut held = Held::default();
        let push = |held: &mut Held, byte: u8| {
            let after = [Cell::Value(Encoded { encoding: Encoding::Text, bytes: &[byte] })].into_iter().collect();
            held.push(Change {
                table: table.clone(),
                edit: Edit::Insert { after },
                txn: 0,
                origin: Origin::Stream,
                cascades: true,
            });
            if byte % 3 == 2 {
                held.spill().unwrap();
            }
        };
        (0..10).for_each(|byte| push(&mut held, byte));
        held.truncate(4).unwrap();
        (20..22).for_each(|byte| push(&mut held, byte));

        let mut changes = Vec::new();
        while held.is_spilled() {
            changes.extend(held.take_page().unwrap());
        }
        changes.extend(held.take_page().unwrap());
        let byte = |change: &Change| match change.edit.new_cell(0) {
            Cell::Value(value) => value.bytes[0],
            other => panic!("{other:?}"),
        };
        assert_eq!(changes.iter().map(byte).collect::<Vec<_>>(), [0, 1, 2, 3, 20, 21]);
    }
}
