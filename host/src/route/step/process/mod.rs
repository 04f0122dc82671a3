//! Hands whole changes to a processor, and puts what it emits after the changes that they came from.

mod inputs;
mod outputs;

use std::sync::Arc;

use super::retype::Retype;
use super::slice::Reads;
use super::{Call, Gathered};
use crate::change::{Change, Column, Table, Txn};
use crate::error::Result;
use crate::route::RouteFault;
use crate::route::shape::Shape;
use crate::route::work::Work;
use crate::sandbox::wit::{Changes, Outcome};
use crate::sandbox::{Plan, Plugin};

pub struct Process {
    reads: Reads,
    /// The places of the columns that the plugin was shown.
    shown: Vec<usize>,
    /// The table's columns as they reach this step.
    columns: Vec<Column>,
    writes: Vec<usize>,
    /// For the cells that the plugin leaves alone, in a column whose type it changes.
    retypes: Vec<Retype>,
    other_tables: Vec<Arc<Table>>,
}

impl Process {
    /// Leaves `shape` as the next step will find it.
    pub fn new(plugin: usize, plan: Plan, shown: Vec<usize>, other_tables: Vec<Arc<Table>>, shape: &mut Shape) -> Self {
        let columns = shape.table.columns.clone();
        let reads = Reads::through(plan, &columns, |index| shown[index]);
        let (mut writes, mut retypes) = (Vec::new(), Vec::new());
        for written in &reads.plan.needs.writes {
            let index = shape.write(plugin, written);
            retypes.extend(columns.get(index).and_then(|old| Retype::new(index, old, written)));
            writes.push(index);
        }
        Self { reads, shown, columns, writes, retypes, other_tables }
    }
}

impl Call for Process {
    type Question = Changes;
    type Answer = Outcome;

    fn gather(&self, changes: &[Change], txns: &[Txn], members: &[usize]) -> Result<Gathered<Changes>, RouteFault> {
        self.inputs(changes, txns, members)
    }

    fn ask(&mut self, plugin: &mut Plugin, changes: &Changes) -> Result<Outcome> {
        plugin.process(&mut self.reads.plan, changes)
    }

    fn carry_out(
        &self,
        (_, members): (&Changes, &[usize]),
        outcome: Outcome,
        work: &mut Work,
        onward: &mut Vec<usize>,
    ) -> Result<(), RouteFault> {
        self.place_outputs(members, &outcome, work, onward)
    }
}
