//! A target in memory: as strict as a server, and with no healing.

use std::cell::RefCell;
use std::rc::Rc;

use super::model::{Database, KEYLESS, TABLES, Values, collated};
use crate::change::{Action, Cell, Ddl, Edit, IfTaken, Write};
use crate::error::Result;
use crate::schema::Revision;
use crate::state::{Checkpoint, encode_record};
use crate::target::{Applied, Connection, Target, Work};

#[derive(Clone, Default)]
pub struct Memory(pub Rc<RefCell<Held>>);

#[derive(Default)]
pub struct Held {
    pub database: Database,
    pub recorded: Checkpoint,
    /// For each table, the rows written, as a trigger would count them.
    pub written: [usize; TABLES],
}

pub fn value(cell: Cell<'_>) -> Option<u8> {
    match cell {
        Cell::Value(value) => Some(value.bytes[0]),
        Cell::Null => None,
        unknown => panic!("a write needs a cell that is {unknown:?}"),
    }
}

impl Held {
    fn write(&mut self, write: &Write) {
        let mut edits: Vec<&Edit> = write.edits.iter().collect();
        // Only inserts keep their order.
        if !matches!(write.action, Action::Insert(_)) {
            edits.reverse();
        }
        edits.into_iter().for_each(|edit| self.write_row(write, edit));
    }

    fn write_row(&mut self, Write { binding, action, cascade, .. }: &Write, edit: &Edit) {
        let table: usize = binding.table.name.table.parse().unwrap();
        let at = |column: usize| binding.table.column_index(&column.to_string()).unwrap();
        let old = |column| value(edit.old_cell(at(column)));
        let new = |column| value(edit.new_cell(at(column)));
        let rows = &self.database.0[table];
        let has_key = |row: &Values, key: Option<u8>| collated(table, row[0].unwrap()) == collated(table, key.unwrap());
        let found = rows.iter().position(|row| match action {
            Action::Insert(IfTaken::Overwrite) => !binding.key.is_empty() && has_key(row, new(0)),
            Action::Insert(_) => false,
            _ if table == KEYLESS => *row == [0, 1, 2].map(old),
            _ => has_key(row, old(0)),
        });
        let row = match action {
            Action::Delete => {
                assert!(found.is_some() || !binding.has_rivals(), "a delete could have met another's row");
                None
            }
            Action::Insert(_) => Some([0, 1, 2].map(new)),
            Action::Update(columns) => {
                let is_written = |column: &usize| columns.contains(column);
                for group in &binding.groups {
                    let mut members = group.iter().filter(|column| !binding.key.contains(column));
                    let is_whole = !members.clone().any(is_written) || members.all(is_written);
                    assert!(is_whole || binding.family.is_some(), "part of a group is written");
                }
                let row = rows[found.expect("an update finds its row")];
                Some([0, 1, 2].map(|column| if is_written(&at(column)) { new(column) } else { row[column] }))
            }
        };
        self.database.edit(table, found, row, *cascade);
        self.written[table] += 1;
        assert!(self.database.is_valid(table), "a write collides in table {table}");
    }
}

impl Target for Memory {
    type Connection = Self;

    async fn connect(&self, _: usize) -> Result<Self> {
        Ok(self.clone())
    }

    async fn save(&mut self, _: &Checkpoint, _: &[Revision], _: &[crate::change::Note]) -> Result<()> {
        unreachable!("the records alone drive recovery here")
    }

    async fn check_claim(&mut self) -> Result<()> {
        unreachable!("it is never idle")
    }

    async fn fingerprint(&mut self, _: &Ddl) -> Result<String> {
        unreachable!("the histories have no DDL")
    }

    async fn define(&mut self, _: &Ddl) -> Result<()> {
        unreachable!("the histories have no DDL")
    }
}

impl Connection for Memory {
    async fn apply(&mut self, work: Work<'_>) -> Result<Applied> {
        let held = &mut *self.0.borrow_mut();
        if let Some(txns) = work.begin {
            assert_eq!(txns.without(&held.recorded.beyond), *txns, "a transaction is applied twice");
            held.recorded.add_record(&encode_record(txns, work.rows))?;
        }
        work.writes.iter().for_each(|write| held.write(write));
        Ok(Applied::Done { healed: 0 })
    }

    async fn roll_back(&mut self) -> Result<()> {
        unreachable!("no write fails")
    }
}
