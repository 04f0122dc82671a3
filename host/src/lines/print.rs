//! Makes lines of changes and definitions.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::typed::type_text;
use super::{DefinitionLine, Fields, Image, spell};
use crate::change::{Cell, Change, Edit, FileUse, Origin, Row, Table, TableName, Txn};
use crate::error::Result;
use crate::route::columns::Reader;
use crate::sandbox::wit::{Carried, TextForm};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeLine {
    pub(super) table: Option<String>,
    pub(super) kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) before: Option<Image>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) after: Option<Image>,
    /// The JSON columns of which the source logged only the edits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) edited: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) position: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) gtid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) origin: Option<OriginName>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Insert,
    Update,
    Delete,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OriginName {
    Stream,
    Copy,
    Repair,
}

pub fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a line is plain data")
}

/// Remembers the last definition that it gave of each table.
#[derive(Default)]
pub struct Printer(HashMap<TableName, Arc<Table>>);

impl Printer {
    /// `None` if the table's earlier lines had this definition.
    pub fn define(&mut self, table: &Arc<Table>, groups: &[Vec<usize>]) -> Option<DefinitionLine> {
        if self.0.get(&table.name) == Some(table) {
            return None;
        }
        self.0.insert(table.name.clone(), Arc::clone(table));
        let names = |columns: &Vec<usize>| columns.iter().map(|&column| table.columns[column].name.clone()).collect();
        Some(DefinitionLine {
            table: spell(&table.name),
            columns: Fields(table.columns.iter().map(|column| (column.name.clone(), type_text(column))).collect()),
            key: table.primary_key.as_ref().map(names),
            groups: groups.iter().map(names).collect(),
        })
    }
}

impl ChangeLine {
    pub fn of(table: &Table, edit: &Edit) -> Result<Self> {
        let kind = match edit {
            Edit::Insert { .. } => Kind::Insert,
            Edit::Update { .. } | Edit::Replace { .. } => Kind::Update,
            Edit::Delete { .. } => Kind::Delete,
        };
        let image = |row: Option<&Row>| row.map(|row| image(table, row)).transpose().map_err(|e| e.about(&table.name));
        let is_edited = |&index: &usize| matches!(edit.new_cell(index), Cell::JsonDiff(_));
        Ok(Self {
            table: Some(spell(&table.name)),
            kind: Some(kind),
            before: image(edit.before())?,
            after: image(edit.after())?,
            edited: (0..table.columns.len()).filter(is_edited).map(|index| table.columns[index].name.clone()).collect(),
            ..Self::default()
        })
    }

    /// One for each change, with the files that it names afterwards. `files` are in the changes' order.
    pub fn all(changes: &[Change], files: &[FileUse]) -> Result<Vec<Self>> {
        let mut lines = changes.iter().map(|it| Self::of(&it.table, &it.edit)).collect::<Result<Vec<_>>>()?;
        files.iter().filter(|file| file.named).for_each(|file| lines[file.change].files.push(file.path.clone()));
        Ok(lines)
    }

    #[must_use]
    pub fn in_transaction(self, txn: &Txn) -> Self {
        let time = Timestamp::from_microsecond(txn.time as i64).ok().map(|time| time.to_string());
        Self { position: Some(txn.place.to_string()), gtid: txn.id.gtid(), time, ..self }
    }

    pub(super) fn origin(&self) -> Origin {
        match self.origin {
            None | Some(OriginName::Stream) => Origin::Stream,
            Some(OriginName::Copy) => Origin::Copy,
            Some(OriginName::Repair) => Origin::Repair,
        }
    }

    /// For people: an update shows what it changed beside the rest.
    pub fn summary(&self) -> String {
        let old = |name: &str| self.before.iter().flat_map(|image| &image.0).find(|(other, _)| other == name);
        let field = |(name, value): &(String, Box<RawValue>)| match old(name) {
            Some((_, old)) if old.get() != value.get() => format!("{name}={old}→{value}"),
            _ => format!("{name}={value}"),
        };
        let fields = self.after.as_ref().or(self.before.as_ref()).into_iter().flat_map(|image| &image.0).map(field);
        let files = self.files.iter().map(|path| format!("+file {}", line(path)));
        let head = [line(&self.kind).replace('"', ""), self.table.clone().unwrap_or_default()];
        crate::error::printable(&head.into_iter().chain(fields).chain(files).collect::<Vec<_>>().join(" "))
    }
}

fn image(table: &Table, row: &Row) -> Result<Image> {
    let known = table.columns.iter().enumerate().filter(|&(index, _)| row.cell(index).is_known());
    let field = |(index, column)| {
        let reader = Reader::new(index, column);
        let mut cells = reader.no_cells(TextForm::Packed);
        reader.push(row.cell(index), 0, &mut cells)?;
        let value = to_raw_value(&json(cells.get(0))).expect("a value is plain data");
        Ok((table.columns[index].name.clone(), value))
    };
    known.map(field).collect::<Result<_>>().map(Fields)
}

pub(super) fn json(value: Carried<'_>) -> serde_json::Value {
    match value {
        Carried::Null => serde_json::Value::Null,
        Carried::Signed(number) => number.into(),
        Carried::Unsigned(number) => number.into(),
        Carried::Double(number) => number.into(),
        Carried::Text(text) => String::from_utf8_lossy(text).into(),
        Carried::Bytes(bytes) => format!("0x{}", hex::encode(bytes)).into(),
    }
}
