//! Runs a plugin's function for one row over a slice of rows.

use crate::bindings::file_resolver;
use crate::bindings::processor::Outcome;
use crate::bindings::types::Cells;
use crate::cells::{Builder, Slice, set_bit, sized};
use crate::change::Changes;
use crate::plan::Bound;
use crate::{
    Change, ColumnType, Compute, Emitter, FileResolver, Files, Filter, Output, Processor, Result, Row, Verdict,
};

impl Bound {
    pub fn rows<'a>(&'a self, slice: &'a Slice) -> impl ExactSizeIterator<Item = Row<'a>> {
        (0..slice.count).map(|index| Row { plan: self, columns: &slice.columns, index })
    }

    pub fn keep(&self, plugin: &impl Filter, slice: &Slice) -> Result<Vec<u32>> {
        let mut kept = sized(Vec::new(), slice.count);
        for row in self.rows(slice) {
            if plugin.keep(&row)? {
                set_bit(&mut kept, row.index);
            }
        }
        Ok(kept)
    }

    pub fn evaluate(&self, plugin: &impl Compute, slice: &Slice) -> Result<Vec<Cells>> {
        let names = &self.writes.names;
        let mut columns: Vec<_> = self
            .writes
            .kinds
            .iter()
            .map(|kind| Builder::new(kind, slice.count).expecting(slice.text_bytes()))
            .collect();
        for row in self.rows(slice) {
            plugin.compute(&row, &mut Output { names, columns: &mut columns, index: row.index })?;
            if let Some(unset) = columns.iter().position(|column| column.len == row.index) {
                return Err(format!("`compute` did not set `{}`", names[unset]).into());
            }
        }
        Ok(columns.into_iter().map(Builder::finish).collect())
    }

    pub fn resolve(&self, plugin: &impl FileResolver, slice: &Slice) -> Result<file_resolver::Files> {
        let mut files = Files { owners: Vec::new(), paths: Builder::new(&ColumnType::TEXT, slice.count), index: 0 };
        for row in self.rows(slice) {
            files.index = row.index;
            plugin.resolve(&row, &mut files)?;
        }
        Ok(file_resolver::Files { owners: files.owners, paths: files.paths.finish().values })
    }

    pub fn process(&self, plugin: &impl Processor, changes: &Changes) -> Result<Outcome> {
        let count = changes.kinds.len();
        let (mut passed, mut out) = (sized(Vec::new(), count), Emitter::new(self));
        for index in 0..count {
            out.start_input(index);
            if plugin.process(&Change { plan: self, changes, index }, &mut out)? == Verdict::Pass {
                set_bit(&mut passed, index);
            }
        }
        Ok(Outcome { passed, emitted: out.finish() })
    }
}
