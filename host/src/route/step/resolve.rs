//! Notes the files that each image of a change names.

use super::slice::{Reads, Slice};
use super::{Call, Gathered};
use crate::change::{Change, Column, Txn};
use crate::error::Result;
use crate::route::RouteFault;
use crate::route::work::{NamedFile, Work};
use crate::sandbox::wit::{Carried, Files};
use crate::sandbox::{Plan, Plugin};

pub struct Resolve(Reads);

impl Resolve {
    pub fn new(plan: Plan, columns: &[Column]) -> Self {
        Self(Reads::new(plan, columns))
    }
}

impl Call for Resolve {
    type Question = Slice;
    type Answer = Files;

    fn gather(&self, changes: &[Change], _: &[Txn], members: &[usize]) -> Result<Gathered<Slice>, RouteFault> {
        self.0.gather(changes, members)
    }

    fn ask(&mut self, plugin: &mut Plugin, slice: &Slice) -> Result<Files> {
        plugin.resolve(&mut self.0.plan, &slice.rows)
    }

    fn carry_out(
        &self,
        (slice, members): (&Slice, &[usize]),
        files: Files,
        work: &mut Work,
        onward: &mut Vec<usize>,
    ) -> Result<(), RouteFault> {
        let paths_of = |row: Option<usize>| {
            let start = |row: usize| files.owners.partition_point(|&owner| (owner as usize) < row);
            row.map_or(0..0, |row| start(row)..start(row + 1)).filter_map(|file| match files.paths.get(file) {
                Carried::Text(path) => Some(path),
                _ => None,
            })
        };
        for (place, &member) in slice.places.iter().zip(members) {
            let edit = &work.changes[member].edit;
            let (before, after) = (edit.before().map(|_| place.before), edit.after().map(|_| place.after));
            let unnamed = paths_of(before).map(|path| (path, false));
            for (path, named) in unnamed.chain(paths_of(after).map(|path| (path, true))) {
                work.count_output(size_of::<NamedFile>() + path.len()).map_err(|error| work.fault(member, error))?;
                work.files.push(NamedFile { change: member, path: String::from_utf8_lossy(path).into(), named });
            }
        }
        onward.extend(members);
        Ok(())
    }
}
