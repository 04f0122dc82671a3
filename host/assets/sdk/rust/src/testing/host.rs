//! Stands in for the daemon's counters and lookups. Each thread has its own, and so each test does.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::Sample;
use crate::cells::{Builder, Reader, Slice};
use crate::{Column, Counter, Found, Result, Value};

type Answer = Rc<dyn Fn(&[Value]) -> Vec<Sample>>;

thread_local! {
    static COUNTS: RefCell<BTreeMap<&'static str, u64>> = RefCell::default();
    static ANSWERS: RefCell<BTreeMap<String, Answer>> = RefCell::default();
}

/// All that this test has added to a counter.
pub fn counted(counter: &Counter) -> u64 {
    COUNTS.with_borrow(|counts| counts.get(counter.name).copied().unwrap_or_default())
}

/// Has [`lookup`](crate::lookup) find, in this test, the rows that `rows` gives for its arguments.
pub fn answer_lookup(name: &str, rows: impl Fn(&[Value]) -> Vec<Sample> + 'static) {
    ANSWERS.with_borrow_mut(|answers| answers.insert(name.into(), Rc::new(rows)));
}

pub(crate) fn count(name: &'static str, amount: u64) {
    COUNTS.with_borrow_mut(|counts| *counts.entry(name).or_default() += amount);
}

pub(crate) fn answer(name: &str, arguments: &[Value]) -> Result<Found> {
    let answer = ANSWERS.with_borrow(|answers| answers.get(name).cloned());
    let rows = answer.ok_or_else(|| format!("there is no lookup `{name}`: call `testing::answer_lookup`"))?(arguments);
    let columns = rows.first().map(|row| row.table.columns.clone()).unwrap_or_default();
    let gather = |Column { name, kind, .. }: &Column| {
        let mut values = rows.iter().map(|row| row.get(name));
        let kind = values.clone().find(|value| *value != Value::Null).map_or(kind.clone(), |value| value.kind());
        let mut builder = Builder::new(&kind, rows.len());
        values.try_for_each(|value| builder.push(value)).ok_or_else(|| format!("`{name}` has values of two types"))?;
        Reader::new(builder.finish())
    };
    let slice = Slice { count: rows.len(), columns: columns.iter().map(gather).collect::<Result<_>>()? };
    Found::new(name, columns, slice)
}
