//! Works out a table's earlier definition from its present one, where the DDL in between can be undone.
//!
//! A statement says what it leaves, and not what was there. So only added columns, keys and options can be undone.

use std::collections::{BTreeMap, BTreeSet};

use super::Parsed;
use super::parse::{Action, AlterTable, ColumnEdit};
use crate::change::{Table, TableName};

#[derive(Default)]
pub struct Rewind {
    traces: BTreeMap<TableName, Trace>,
    dropped_databases: BTreeSet<String>,
}

enum Trace {
    Created,
    Grew { columns: Vec<String>, keeps_key: bool },
    Lost,
}

#[derive(Debug, PartialEq)]
pub enum Earlier {
    Absent,
    Was(Table),
    Unknown,
}

impl Rewind {
    /// Takes the statements in the order in which they ran.
    pub fn note(&mut self, parsed: &Parsed) {
        self.dropped_databases.extend(parsed.dropped_database().map(str::to_owned));
        let is_clear = parsed.obscurity.is_none() && parsed.failure.is_none();
        for name in parsed.tables() {
            let is_first = !self.traces.contains_key(&name);
            let trace = self.traces.entry(name).or_insert(Trace::Grew { columns: Vec::new(), keeps_key: true });
            match (&*parsed.action, &mut *trace) {
                (_, Trace::Created | Trace::Lost) => {}
                // If it did create the table, no rows came before it.
                (Action::CreateTable(create), _) if is_clear && create.if_missing => {}
                (Action::CreateTable(create), _) if is_first && !create.replace => *trace = Trace::Created,
                (Action::AlterTable(alter), Trace::Grew { columns, keeps_key }) if is_clear && only_adds(alter) => {
                    columns
                        .extend(alter.layout.edits.iter().filter_map(ColumnEdit::spec).map(|spec| spec.name.clone()));
                    *keeps_key &= !alter.layout.drops_primary_key && alter.layout.primary_key.is_none();
                }
                _ => *trace = Trace::Lost,
            }
        }
    }

    /// The table before all of them. `now` is as it is after them.
    pub fn earlier(&self, name: &TableName, now: Option<&Table>) -> Earlier {
        let (added, keeps_key, now) = match (self.traces.get(name), now) {
            _ if self.dropped_databases.contains(&name.database) => return Earlier::Unknown,
            (Some(Trace::Created), _) => return Earlier::Absent,
            (Some(Trace::Grew { columns, keeps_key }), Some(now)) => (columns, *keeps_key, now),
            _ => return Earlier::Unknown,
        };
        let mut table = now.clone();
        table.columns.retain(|column| !added.iter().any(|name| column.is_named(name)));
        let key = now.primary_key.as_ref().filter(|_| keeps_key);
        table.primary_key =
            key.and_then(|key| key.iter().map(|&part| table.column_index(&now.columns[part].name)).collect());
        if table.columns.len() + added.len() == now.columns.len() { Earlier::Was(table) } else { Earlier::Unknown }
    }
}

fn only_adds(alter: &AlterTable) -> bool {
    let layout = &alter.layout;
    layout.edits.iter().all(|edit| matches!(edit, ColumnEdit::Add { optional: false, .. }))
        && (alter.new_name.is_none() && alter.partner.is_none())
        && (layout.convert_to.is_none() && layout.defaults.is_empty())
}
