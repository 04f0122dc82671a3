//! Reads a file of lines, typed or recorded.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::lookups::{LookupLine, TypedLookups};
use super::print::{ChangeLine, Kind};
use super::typed::{check_width, infer, inferred, place, read_column, read_row};
use super::{DefinitionLine, Image, read_name};
use crate::change::{BinlogFile, Cell, Change, Edit, Gtids, Place, Table, TableName, Txn};
use crate::error::{Error, Result, printable};

const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Input {
    /// Each has a transaction of its own in `txns`, so what comes of it can be traced to it.
    pub changes: Vec<Change>,
    pub txns: Vec<Txn>,
    /// For each change, its line in the file.
    pub lines: Vec<usize>,
    pub lookups: TypedLookups,
}

enum Line {
    Definition(Table),
    Change(TableName, Box<ChangeLine>),
}

pub fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let unreadable = |why: String| Error::usage(format!("cannot read {}: {why}", shown(path)));
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)) {
        Ok(size) if size as u64 > MAX_FILE_BYTES => Err(unreadable("it is larger than 256 MiB".into())),
        Ok(_) => Ok(text.strip_prefix('\u{FEFF}').map(str::to_owned).unwrap_or(text)),
        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
            Err(unreadable("it is not UTF-8 text".into()).help("save it as UTF-8"))
        }
        Err(error) => Err(unreadable(error.to_string())),
    }
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Gives `visit` each object with the line that it starts on. One may span lines.
pub(super) fn each_object(path: &Path, mut visit: impl FnMut(&str, usize) -> Result<()>) -> Result<()> {
    let text = read_text(path)?;
    let (mut line, mut counted) = (1, 0);
    for object in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
        let object = object.map_err(|error| {
            at(path, error.line(), malformed(&error).help("each line is one JSON object, with plain \"double quotes\""))
        })?;
        let start = object.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[std::mem::replace(&mut counted, start)..start].matches('\n').count();
        visit(object.get(), line).map_err(|error| at(path, line, error))?;
    }
    Ok(())
}

fn at(path: &Path, line: usize, error: Error) -> Error {
    error.about(format_args!("{}:{line}", shown(path)))
}

fn malformed(error: &serde_json::Error) -> Error {
    let text = error.to_string();
    Error::usage(printable(text.rsplit_once(" at line ").map_or(&text, |(cause, _)| cause)))
}

pub(super) fn parse<T: DeserializeOwned>(object: &str) -> Result<T> {
    serde_json::from_str(object).map_err(|error| malformed(&error))
}

impl Input {
    pub fn read(path: &Path) -> Result<Self> {
        let (mut input, mut lines) = (Self::default(), Vec::new());
        // A row that names no table belongs to the last one named.
        let mut current = TableName::new("test", "rows");
        let mut guesses = HashMap::<TableName, Vec<_>>::default();
        let mut tables = HashMap::<TableName, Arc<Table>>::default();
        each_object(path, |object, number| {
            let fields: Image = parse(object)?;
            let starts =
                |key: &str, first| fields.0.iter().any(|(name, it)| name == key && it.get().starts_with(first));
            let has_table = starts("table", '"');
            let line = match () {
                () if starts("lookup", '"') && starts("rows", '[') => {
                    return input.lookups.add(parse::<LookupLine>(object)?);
                }
                () if starts("ddl", '"') && starts("position", '"')
                    || starts("rolled_back", 't') && fields.0.len() == 1 =>
                {
                    return Ok(());
                }
                () if has_table && starts("columns", '{') => {
                    let table = define(parse(object)?)?;
                    current = table.name.clone();
                    lines.push((number, Line::Definition(table)));
                    return Ok(());
                }
                () if starts("before", '{') || starts("after", '{') || has_table && starts("kind", '"') => {
                    parse(object)?
                }
                () => ChangeLine { after: Some(fields), ..ChangeLine::default() },
            };
            if let Some(table) = &line.table {
                current = table_name(table)?;
            }
            let columns = guesses.entry(current.clone()).or_default();
            line.before.iter().chain(&line.after).try_for_each(|image| infer(columns, image))?;
            lines.push((number, Line::Change(current.clone(), Box::new(line))));
            Ok(())
        })?;
        for (name, columns) in guesses {
            tables.insert(name.clone(), Arc::new(table(name, inferred(columns))));
        }
        for (number, line) in lines {
            match line {
                Line::Definition(table) => drop(tables.insert(table.name.clone(), Arc::new(table))),
                Line::Change(name, line) => {
                    input.add(&tables[&name], &line).map_err(|error| at(path, number, error))?;
                    input.lines.push(number);
                }
            }
        }
        Ok(input)
    }

    fn add(&mut self, table: &Arc<Table>, line: &ChangeLine) -> Result<()> {
        let row = |image: &Option<Image>| image.as_ref().map(|image| read_row(table, image)).transpose();
        let edit = match (line.kind, row(&line.before)?, row(&line.after)?) {
            (None | Some(Kind::Insert), None, Some(after)) => Edit::Insert { after },
            (None | Some(Kind::Delete), Some(before), None) => Edit::Delete { before },
            (None | Some(Kind::Update), Some(before), Some(mut after)) => {
                for name in &line.edited {
                    // A plugin is never shown the edits, so any will do.
                    after.set(place(table, name)?, Cell::JsonDiff(&[0]));
                }
                Edit::Update { before, after }
            }
            _ => {
                return Err(Error::usage("its images do not fit its kind")
                    .help("an insert has `after`, a delete has `before`, and an update has both"));
            }
        };
        let txn = self.txns.len() as u32;
        self.changes.push(Change { table: Arc::clone(table), edit, txn, origin: line.origin(), cascades: false });
        self.txns.push(transaction(line)?);
        Ok(())
    }
}

fn table_name(text: &str) -> Result<TableName> {
    let name = read_name(text).filter(|name| !name.database.is_empty() && !name.table.is_empty());
    name.ok_or_else(|| {
        Error::usage(format!("`{}` is not a table's name", printable(text))).help("write DATABASE.TABLE")
    })
}

pub(super) fn table(name: TableName, columns: Vec<crate::change::Column>) -> Table {
    Table { name, columns, charset: "utf8mb4".into(), ..Table::default() }
}

fn define(line: DefinitionLine) -> Result<Table> {
    check_width(line.columns.0.len())?;
    let mut table = table(table_name(&line.table)?, Vec::new());
    for (name, kind) in &line.columns.0 {
        if table.column_index(name).is_some() {
            return Err(Error::usage(format!("`{}` is defined twice", printable(name))));
        }
        table.columns.push(read_column(name, kind)?);
    }
    table.primary_key = line.key.map(|key| key.iter().map(|name| place(&table, name)).collect()).transpose()?;
    Ok(table)
}

/// What the line leaves out stays empty.
fn transaction(line: &ChangeLine) -> Result<Txn> {
    fn part<T>(text: &Option<String>, example: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let misread =
            |text| Error::usage(format!("cannot read `{}`", printable(text))).help(format!("write {example}"));
        text.as_deref().map(|text| read(text).ok_or_else(|| misread(text))).transpose()
    }
    let place = part(&line.position, "a position as binlog.000001:4", |text| {
        let (name, offset) = text.rsplit_once(':')?;
        Some(Place {
            file: Arc::new(BinlogFile { name: name.into(), ..BinlogFile::default() }),
            offset: offset.parse().ok()?,
        })
    })?;
    let id = part(&line.gtid, "a GTID as its server does", |text| {
        let (series, numbers) = Gtids::parse(text, !text.contains(':'))?.frontier().ranges().next()?;
        Some(crate::change::TxnId { series, number: numbers.end - 1 })
    })?;
    let time = part(&line.time, "a time as 2026-01-31T09:00:00Z", |text| {
        text.parse::<jiff::Timestamp>().ok()?.as_microsecond().try_into().ok()
    })?;
    let place = place.unwrap_or_default();
    Ok(Txn { id: id.unwrap_or(place.txn_id()), place, time: time.unwrap_or(0) })
}
