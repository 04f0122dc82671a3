//! The new changes that a processor makes.
//!
//! The host orders one input's outputs by the list that holds them. So a change joins the first list of its table that
//! is not before the one used last, and they reach the target in the order of the calls.

use crate::bindings::processor::Emitted;
use crate::cells::Builder;
use crate::plan::{Bound, Writes};
use crate::row::{cannot_hold, undeclared};
use crate::{ChangeKind, Key, Result, ToValue, Value};

/// Takes the changes that follow from one input.
pub struct Emitter<'a> {
    plan: &'a Bound,
    lists: Vec<List>,
    input: u32,
    last_used: usize,
}

struct List {
    destination: Option<u32>,
    inputs: Vec<u32>,
    kinds: Vec<ChangeKind>,
    /// Empty until a cell is set.
    before: Vec<Builder>,
    after: Vec<Builder>,
}

impl<'a> Emitter<'a> {
    pub(crate) fn new(plan: &'a Bound) -> Self {
        Self { plan, lists: Vec::new(), input: 0, last_used: 0 }
    }

    pub(crate) fn start_input(&mut self, index: usize) {
        (self.input, self.last_used) = (index as u32, 0);
    }

    /// Adds a change to the plugin's own table. Each image starts as a copy of the input's, or of its other image if it
    /// has only that.
    pub fn emit(&mut self, kind: ChangeKind) -> NewChange<'_> {
        self.add(None, kind)
    }

    /// Adds a change to a table of [`Plan::writes_table`](crate::Plan::writes_table), given as `database.table` or by
    /// its place among them. A column that is not set is not written.
    pub fn emit_to(&mut self, table: impl Key, kind: ChangeKind) -> Result<NewChange<'_>> {
        let place = table.find_in(&self.plan.other_names).ok_or_else(|| undeclared(table, "tables"))?;
        Ok(self.add(Some(place as u32), kind))
    }

    fn add(&mut self, destination: Option<u32>, kind: ChangeKind) -> NewChange<'_> {
        let found = (self.last_used..self.lists.len()).find(|&index| self.lists[index].destination == destination);
        self.last_used = found.unwrap_or_else(|| {
            let (inputs, kinds, before, after) = Default::default();
            self.lists.push(List { destination, inputs, kinds, before, after });
            self.lists.len() - 1
        });
        let list = &mut self.lists[self.last_used];
        list.inputs.push(self.input);
        list.kinds.push(kind);
        NewChange { writes: self.plan.writes_to(destination), kind, list }
    }

    pub(crate) fn finish(self) -> Vec<Emitted> {
        let finish = |List { destination, inputs, kinds, before, after }| {
            let image = |image: Vec<Builder>| image.into_iter().map(|cells| cells.finish_image(kinds.len())).collect();
            Emitted { destination, inputs, before: image(before), after: image(after), kinds }
        };
        self.lists.into_iter().map(finish).collect()
    }
}

/// A change that was just emitted, whose declared columns can each be set once.
pub struct NewChange<'a> {
    writes: &'a Writes,
    kind: ChangeKind,
    list: &'a mut List,
}

impl NewChange<'_> {
    /// Sets a column of the row after the change, or of the row that it deletes.
    #[inline]
    pub fn set(&mut self, column: impl Key, value: impl ToValue) -> Result<&mut Self> {
        self.put(self.kind == ChangeKind::Delete, column, value.to_value())
    }

    /// Sets a column of the row before the change, by which an update finds its row.
    #[inline]
    pub fn set_before(&mut self, column: impl Key, value: impl ToValue) -> Result<&mut Self> {
        if self.kind == ChangeKind::Insert {
            return Err("an insert has no row before it: use `set`".into());
        }
        self.put(true, column, value.to_value())
    }

    fn put(&mut self, before: bool, column: impl Key, value: Value) -> Result<&mut Self> {
        let place = column.find_in(&self.writes.names).ok_or_else(|| undeclared(column, "writes"))?;
        let (name, row) = (&self.writes.names[place], self.list.kinds.len() - 1);
        let image = if before { &mut self.list.before } else { &mut self.list.after };
        if image.is_empty() {
            image.extend(self.writes.kinds.iter().map(|kind| Builder::new(kind, 0)));
        }
        let builder = &mut image[place];
        if builder.len > row {
            return Err(format!("`process` set `{name}` twice").into());
        }
        builder.skip_to(row);
        builder.push(value).ok_or_else(|| cannot_hold(name, value))?;
        Ok(self)
    }
}
