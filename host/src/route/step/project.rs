//! Carries out a view. Withheld cells go no further than this.

use super::retype::Retype;
use super::{Batch, Step};
use crate::error::Result;
use crate::route::RouteFault;
use crate::route::shape::Shape;
use crate::sandbox::{Plugin, wit};

pub struct Project {
    /// For each column that passes, its place before. `None` if they all stay where they are.
    sources: Option<Vec<usize>>,
    retypes: Vec<Retype>,
}

impl Project {
    /// Leaves `shape` as the next step will find it. `None` if the view changes only names.
    pub fn new(plugin: usize, view: &wit::Projection, shape: &mut Shape) -> Option<Self> {
        let sources: Vec<_> = view.columns.iter().map(|column| column.source as usize).collect();
        let moves = sources.iter().copied().ne(0..shape.ids.len());
        shape.project(plugin, view);
        let mut retypes = Vec::new();
        for (index, passed) in view.columns.iter().enumerate() {
            let Some(kind) = passed.kind.clone() else { continue };
            let written = wit::WrittenColumn { name: passed.name.clone(), kind };
            if let Some(retype) = Retype::new(index, &shape.table.columns[index], &written) {
                retypes.push(retype);
                shape.set_type(plugin, index, &written);
            }
        }
        (moves || !retypes.is_empty()).then_some(Self { sources: moves.then_some(sources), retypes })
    }
}

impl Step for Project {
    fn run(&mut self, _: &mut Plugin, batch: &mut Batch, members: &mut Vec<usize>) -> Result<(), RouteFault> {
        let mut spare = Vec::new();
        for &member in members.iter() {
            let converted = batch.work.changes[member].edit.images_mut().try_for_each(|image| {
                self.sources.iter().for_each(|sources| image.project(sources, &mut spare));
                self.retypes.iter().try_for_each(|retype| retype.convert(image))
            });
            converted.map_err(|error| batch.work.fault(member, error))?;
        }
        Ok(())
    }
}
