//! Sets every written column in every image, so that none keeps a source value.

use super::slice::{Reads, Slice};
use super::{Call, Gathered};
use crate::change::{Change, Edit, Row, Txn};
use crate::error::Result;
use crate::route::RouteFault;
use crate::route::columns::store;
use crate::route::shape::Shape;
use crate::route::work::Work;
use crate::sandbox::wit::Cells;
use crate::sandbox::{Plan, Plugin};

pub struct Compute {
    reads: Reads,
    writes: Vec<usize>,
}

impl Compute {
    /// Leaves `shape` as the next step will find it.
    pub fn new(plugin: usize, plan: Plan, shape: &mut Shape) -> Self {
        let reads = Reads::new(plan, &shape.table.columns);
        Self { writes: reads.plan.needs.writes.iter().map(|written| shape.write(plugin, written)).collect(), reads }
    }
}

impl Call for Compute {
    type Question = Slice;
    type Answer = Vec<Cells>;

    fn gather(&self, changes: &[Change], _: &[Txn], members: &[usize]) -> Result<Gathered<Slice>, RouteFault> {
        self.reads.gather(changes, members)
    }

    fn ask(&mut self, plugin: &mut Plugin, slice: &Slice) -> Result<Vec<Cells>> {
        plugin.evaluate(&mut self.reads.plan, &slice.rows)
    }

    fn carry_out(
        &self,
        (slice, members): (&Slice, &[usize]),
        columns: Vec<Cells>,
        work: &mut Work,
        onward: &mut Vec<usize>,
    ) -> Result<(), RouteFault> {
        let write = |row, image: &mut Row| -> usize {
            columns.iter().zip(&self.writes).map(|(cells, &column)| store(cells.get(row), image, column)).sum()
        };
        for (place, &member) in slice.places.iter().zip(members) {
            let bytes = match &mut work.changes[member].edit {
                Edit::Insert { after } => write(place.after, after),
                Edit::Delete { before } => write(place.before, before),
                Edit::Update { before, after } | Edit::Replace { before, after } => {
                    write(place.before, before) + write(place.after, after)
                }
            };
            work.count_output(bytes).map_err(|error| work.fault(member, error))?;
        }
        onward.extend(members);
        Ok(())
    }
}
