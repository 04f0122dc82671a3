//! Routes changes through real guests, built from `plugins/test-guests`.

mod computes;
mod faults;
mod filters;
mod limits;
mod loading;
mod processors;
mod views;

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use super::{Recent, RouteFault, Router, Surroundings, Version};
use crate::change::{
    Cell, Change, Column, ColumnType, Edit, Encoded, Encoding, Origin, Route, Row, Table, TableName, Value,
};
use crate::config::Config;
use crate::error::Result;
use crate::sandbox::{Lookups, Policy, wit};

thread_local! {
    static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What this test has logged since it last asked.
fn logged() -> String {
    String::from_utf8(LOG.take()).unwrap()
}

fn guest_file(name: &str) -> PathBuf {
    let folder =
        std::env::var_os("LONTRA_TEST_GUESTS").expect("run by `cargo xtask test`, which sets LONTRA_TEST_GUESTS");
    Path::new(&folder).join(name).with_extension("wasm")
}

fn guest(name: &str, config: &str) -> String {
    format!("{{ path = '{}', config = {{ {config} }} }}", guest_file(name).display())
}

fn mask(columns: &str) -> String {
    format!("{{ use = 'mask', config = {{ key = 'Jefe', columns = {{ {columns} }} }} }}")
}

fn quiet() -> Policy {
    Policy { show_messages: false, ..Policy::from_environment() }
}

/// `shop.*` takes the plugins on its way to `dw.*`, and `plain.*` takes none.
fn try_router(plugins: &[String], policy: Policy) -> Result<Router> {
    try_entries(&[&format!("to = 'dw.*', plugins = [{}]", plugins.join(", "))], policy)
}

/// `shop.*` follows an entry with each of these sets of keys.
fn of_entries(entries: &[&str]) -> Router {
    try_entries(entries, quiet()).unwrap()
}

fn try_entries(entries: &[&str], policy: Policy) -> Result<Router> {
    static SUBSCRIBE: Once = Once::new();
    SUBSCRIBE.call_once(|| tracing_subscriber::fmt().with_writer(|| ThreadLog).with_ansi(false).init());
    let text = format!(
        "[pipelines.p]
         source = 'mysql://reader@127.0.0.1:1'
         target = 'mysql://writer@127.0.0.1:2'
         files = {{ from = 'from', to = 'to' }}
         tables = [{}{{ from = 'plain.*' }}]",
        entries.iter().map(|keys| format!("{{ from = 'shop.*', {keys} }}, ")).collect::<String>()
    );
    let config = Config::parse(&text, Path::new("lontra.toml"))?;
    let tables = &config.pipelines[0].tables;
    let mut surroundings = Surroundings::new(tables, |_| Arc::new(NoLookups));
    surroundings.policy = policy;
    Router::new(Version::load(Arc::clone(tables), None)?, &surroundings)
}

struct NoLookups;

impl Lookups for NoLookups {
    fn query(&self, name: &str, _: &wit::Rows, _: wit::TextForm) -> Result<Result<wit::Answer, String>> {
        Ok(Err(super::lookup::no_such_lookup(name)))
    }
}

impl Router {
    fn through(&mut self, changes: Vec<Change>) -> Result<Vec<Change>, RouteFault> {
        self.apply(changes, &[]).map(|routed| routed.changes)
    }

    fn first_route(&mut self, source: &Arc<Table>) -> Result<Route> {
        self.routes_of(source).map(|routes| routes[0].clone())
    }
}

fn router(plugins: &[String]) -> Router {
    try_router(plugins, quiet()).unwrap()
}

const INT: ColumnType = ColumnType::Int { bytes: 8, unsigned: false };

fn text_in(charset: &str) -> ColumnType {
    ColumnType::Text { charset: charset.into() }
}

fn table(database: &str, columns: &[(&str, ColumnType)]) -> Arc<Table> {
    let columns = columns.iter().map(|(name, kind)| Column::new(*name, kind.clone()));
    let name = TableName::new(database, "members");
    Arc::new(Table { name, columns: columns.collect(), charset: "utf8mb4".into(), ..Table::default() })
}

fn members() -> Arc<Table> {
    table("shop", &[("id", INT), ("email", text_in("utf8mb4")), ("age", INT)])
}

fn cell(encoding: Encoding, bytes: &[u8]) -> Cell<'_> {
    Cell::Value(Encoded { encoding, bytes })
}

/// Cells between spaces: `?` is absent, and the rest are NULL, integers or text.
fn row(cells: &str) -> Row {
    let mut row = Row::default();
    for (column, word) in cells.split(' ').enumerate() {
        match (word, word.parse::<i64>()) {
            ("?", _) => row.set(column, Cell::Absent),
            ("NULL", _) => row.set(column, Cell::Null),
            (_, Ok(number)) => row.set(column, cell(Encoding::Signed, &number.to_le_bytes())),
            _ => row.set(column, cell(Encoding::Text, word.as_bytes())),
        }
    }
    row
}

fn show_cell(cell: Cell) -> String {
    match cell {
        Cell::Absent | Cell::JsonDiff(_) => "?".into(),
        Cell::Null => "NULL".into(),
        Cell::Value(value) => match value.decode().unwrap() {
            Value::Int(number) => number.to_string(),
            Value::Text(text) | Value::Utf8(text) => String::from_utf8(text.to_vec()).unwrap(),
            other => format!("{other:?}"),
        },
    }
}

/// `+ after`, `- before`, `before > after` for an update, or `before ! after` for a replace.
fn edit(text: &str) -> Edit {
    match (text.split_at(2), text.split_once(" > "), text.split_once(" ! ")) {
        (("+ ", after), ..) => Edit::Insert { after: row(after) },
        (("- ", before), ..) => Edit::Delete { before: row(before) },
        (_, Some((before, after)), _) => Edit::Update { before: row(before), after: row(after) },
        (_, _, Some((before, after))) => Edit::Replace { before: row(before), after: row(after) },
        _ => panic!("`{text}` is not an edit"),
    }
}

fn show(change: &Change) -> String {
    let row = |row: &Row| row.cells().map(show_cell).collect::<Vec<_>>().join(" ");
    match &change.edit {
        Edit::Insert { after } => format!("+ {}", row(after)),
        Edit::Delete { before } => format!("- {}", row(before)),
        Edit::Update { before, after } => format!("{} > {}", row(before), row(after)),
        Edit::Replace { before, after } => format!("{} ! {}", row(before), row(after)),
    }
}

/// Each in a transaction of its own.
fn changes(table: &Arc<Table>, edits: impl IntoIterator<Item = Edit>) -> Vec<Change> {
    let change = |(edit, txn)| Change { table: Arc::clone(table), edit, txn, origin: Origin::Stream, cascades: true };
    edits.into_iter().zip(0..).map(change).collect()
}

fn route(router: &mut Router, edits: &[impl AsRef<str>]) -> Result<Vec<String>, RouteFault> {
    let routed = router.through(changes(&members(), edits.iter().map(|text| edit(text.as_ref()))))?;
    Ok(routed.iter().map(show).collect())
}

#[track_caller]
fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
}
