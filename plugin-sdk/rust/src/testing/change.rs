//! Runs a processor on one change.

use super::Sample;
use crate::bindings::processor::{Emitted, ImageColumn};
use crate::cells::{Reader, bit};
use crate::change::Changes;
use crate::plan::Bound;
use crate::{ChangeKind, Origin, Processor, Result, Transaction};

/// One change. Both images of an update have the same columns, in the same order.
#[derive(Clone, Debug)]
pub struct SampleChange {
    pub before: Option<Sample>,
    pub after: Option<Sample>,
    /// From the stream, with no position or time, until it is set.
    pub transaction: Transaction,
}

impl SampleChange {
    pub fn insert(row: Sample) -> Self {
        Self::new(None, Some(row))
    }

    pub fn update(before: Sample, after: Sample) -> Self {
        Self::new(Some(before), Some(after))
    }

    pub fn delete(row: Sample) -> Self {
        Self::new(Some(row), None)
    }

    fn new(before: Option<Sample>, after: Option<Sample>) -> Self {
        let transaction = Transaction { origin: Origin::Stream, gtid: None, position: None, commit_time: None };
        Self { before, after, transaction }
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Insert,
            (_, None) => ChangeKind::Delete,
            _ => ChangeKind::Update,
        }
    }

    /// The row after the change, or the row that it deletes.
    pub fn row(&self) -> &Sample {
        self.after.as_ref().or(self.before.as_ref()).expect("a change has an image")
    }

    /// The changes that go on, in order: this one if it passes, then those emitted.
    pub fn process(&self, plugin: &impl Processor) -> Result<Vec<Self>> {
        let (before, after) = (self.before.as_ref().unwrap_or(self.row()), self.row());
        let Some(plan) = Bound::for_processor(plugin, after.table.clone())? else { return Ok(vec![self.clone()]) };
        let changed = |index| {
            self.kind() != ChangeKind::Update || after.value(index).is_some_and(|new| Some(new) != before.value(index))
        };
        let changes = Changes {
            kinds: vec![self.kind()],
            before: before.slice(&plan)?.columns,
            after: after.slice(&plan)?.columns,
            changed: (0..after.cells.len()).map(|index| vec![changed(index).into()]).collect(),
            transactions: vec![self.transaction.clone()],
            transaction_indexes: vec![0],
        };
        let outcome = plan.process(plugin, &changes)?;
        let mut results = Vec::from_iter(bit(&outcome.passed, 0).then(|| self.clone()));
        for emitted in &outcome.emitted {
            for (row, &kind) in emitted.kinds.iter().enumerate() {
                let before = image(&plan, emitted, &emitted.before, row, before)?;
                let after = image(&plan, emitted, &emitted.after, row, after)?;
                results.push(Self {
                    before: (kind != ChangeKind::Insert).then_some(before),
                    after: (kind != ChangeKind::Delete).then_some(after),
                    transaction: self.transaction.clone(),
                });
            }
        }
        Ok(results)
    }
}

fn image(plan: &Bound, emitted: &Emitted, columns: &[ImageColumn], row: usize, input: &Sample) -> Result<Sample> {
    let other = emitted.destination.map(|index| &plan.other_tables[index as usize].0);
    let mut image = other.map_or_else(|| input.clone(), |name| Sample::new(&name.database, &name.table));
    for (column, cells) in plan.writes_to(emitted.destination).declared().into_iter().zip(columns) {
        if !bit(&cells.absent, row) {
            image = image.with_typed(&column.name, column.kind, Reader::of_image(cells.clone())?.value(row));
        }
    }
    Ok(image)
}
