//! The changes that cross to a processor in one call.

use super::Process;
use crate::change::{Cell, Change, Edit, Origin, Txn};
use crate::error::Result;
use crate::route::RouteFault;
use crate::route::columns::Reader;
use crate::route::step::Gathered;
use crate::route::step::slice::fill;
use crate::sandbox::wit::{self, ChangeKind, Changes, ImageColumn, Transaction, push_bit};

impl Process {
    pub(super) fn inputs(
        &self,
        changes: &[Change],
        txns: &[Txn],
        members: &[usize],
    ) -> Result<Gathered<Changes>, RouteFault> {
        let (readers, form) = (&self.reads.readers, self.reads.plan.needs.reads.text_form);
        let image = || readers.iter().map(|reader| ImageColumn { cells: reader.no_cells(form), absent: Vec::new() });
        let mut inputs = Changes {
            kinds: Vec::with_capacity(members.len()),
            before: image().collect(),
            after: image().collect(),
            changed: vec![Vec::new(); self.shown.len()],
            transactions: Vec::new(),
            transaction_indexes: Vec::with_capacity(members.len()),
        };
        let mut last = None;
        let members = fill(changes, members, |change| {
            if last.replace((change.txn, change.origin)) != Some((change.txn, change.origin)) {
                let next = transaction(change, txns);
                if inputs.transactions.last() != Some(&next) {
                    inputs.transactions.push(next);
                }
            }
            inputs.transaction_indexes.push(inputs.transactions.len() as u32 - 1);
            self.push_edit(&change.edit, &mut inputs)
        })?;
        Ok(Gathered { question: inputs, members })
    }

    fn push_edit(&self, edit: &Edit, inputs: &mut Changes) -> Result<usize> {
        let (row, mut bytes) = (inputs.kinds.len(), 0);
        inputs.kinds.push(kind_of(edit));
        for (changed, &column) in inputs.changed.iter_mut().zip(&self.shown) {
            push_bit(changed, row, edit.changes(column));
        }
        for (reader, (before, after)) in self.reads.readers.iter().zip(inputs.before.iter_mut().zip(&mut inputs.after))
        {
            bytes += self.push_cell(reader, edit.before().map(|_| edit.old_cell(reader.index)), row, before)?;
            bytes += self.push_cell(reader, edit.after().map(|_| edit.new_cell(reader.index)), row, after)?;
        }
        Ok(bytes)
    }

    /// `cell` is `None` if the change has no such image.
    fn push_cell(&self, reader: &Reader, cell: Option<Cell>, row: usize, column: &mut ImageColumn) -> Result<usize> {
        let cell = cell.filter(|cell| cell.is_known() || !self.reads.plan.needs.partial_images);
        push_bit(&mut column.absent, row, cell.is_none());
        let Some(cell) = cell else {
            push_bit(&mut column.cells.nulls, row, false);
            column.cells.values.push_placeholder();
            return Ok(0);
        };
        reader.push(cell, row, &mut column.cells)
    }
}

pub(super) fn kind_of(edit: &Edit) -> ChangeKind {
    match edit {
        Edit::Insert { .. } => ChangeKind::Insert,
        Edit::Update { .. } | Edit::Replace { .. } => ChangeKind::Update,
        Edit::Delete { .. } => ChangeKind::Delete,
    }
}

/// One that was typed for a test may lack any part.
fn transaction(change: &Change, txns: &[Txn]) -> Transaction {
    let txn = txns.get(change.txn as usize).filter(|_| change.origin == Origin::Stream);
    Transaction {
        origin: match change.origin {
            Origin::Stream => wit::Origin::Stream,
            Origin::Copy => wit::Origin::Copy,
            Origin::Repair => wit::Origin::Repair,
        },
        gtid: txn.and_then(|txn| txn.id.gtid()),
        position: txn.filter(|txn| !txn.place.file.name.is_empty()).map(|txn| txn.place.to_string()),
        commit_time: txn.map(|txn| txn.time).filter(|&time| time != 0),
    }
}
