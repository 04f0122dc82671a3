//! Tells which row and transaction each file of a batch belongs to, in terms that outlast the batch.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::path::FilePath;
use crate::change::{Batch, Binding, Cell, FileUse, Origin, Row, Table, TableName, TxnId, Value};
use crate::error::{Error, Result, printable};
use crate::plan::Bindings;
use crate::route::Router;
use crate::state::files::{Event, Fingerprint, Note};

/// What one row image says of one file.
pub struct Mention {
    pub path: FilePath,
    /// False if the row stops naming it.
    pub named: bool,
    binding: Arc<Binding>,
    /// The source's table, if the target's is merged. While a row moves between shards, two may hold its key.
    shard: Option<Arc<Table>>,
    row: Row,
    txn: Option<TxnId>,
}

/// What is needed of a batch after the plugins have taken its changes.
pub struct Context {
    /// `None` for one whose rows were read from their tables.
    txns: Vec<Option<TxnId>>,
    /// By the address of their routed table.
    shards: HashMap<usize, Arc<Table>>,
}

pub fn no_roots(table: &TableName) -> Error {
    Error::data(format!("the rows of {table} name files, but the pipeline has no `files`"))
        .help(r#"add `files = { from = "…", to = "…" }` to the pipeline"#)
}

fn blame(table: &Table, error: Error) -> Error {
    error.about(format_args!("cannot copy a file that a row of {} names", table.name))
}

impl Context {
    /// The routes tell shards apart, which their bindings do not.
    pub fn of(batch: &Batch, router: &mut Router) -> Result<Self> {
        let mut context = Self { txns: vec![None; batch.txns.len()], shards: HashMap::default() };
        let mut seen = HashSet::default();
        for change in &batch.changes {
            if change.origin == Origin::Stream {
                context.txns[change.txn as usize] = Some(batch.txns[change.txn as usize].id);
            }
            if seen.insert(Arc::as_ptr(&change.table).addr()) {
                for route in router.routes_of(&change.table)?.iter().filter(|route| route.merged) {
                    context.shards.insert(Arc::as_ptr(&route.table).addr(), change.table.clone());
                }
            }
        }
        Ok(context)
    }

    /// An empty path names no file, and one that is refused was never copied, so there is nothing to release.
    pub fn mentions(&self, uses: Vec<FileUse>, bindings: &Bindings) -> Result<Vec<Mention>> {
        let mut mentions = Vec::with_capacity(uses.len());
        for FileUse { path, named, row, txn, table, .. } in uses.into_iter().filter(|used| !used.path.is_empty()) {
            let path = match FilePath::parse(&path) {
                Ok(path) => path,
                Err(error) if named => return Err(blame(&table, error)),
                Err(_) => continue,
            };
            let binding = bindings.get(&table).expect("a batch is bound before it is routed").clone();
            let shard = self.shards.get(&Arc::as_ptr(&table).addr()).cloned();
            mentions.push(Mention { path, named, binding, shard, row, txn: self.txns[txn as usize] });
        }
        Ok(mentions)
    }
}

impl Mention {
    pub fn blame(&self, error: Error) -> Error {
        blame(&self.binding.table, error)
    }

    pub fn note(&self, event: Event) -> Note {
        let TableName { database, table } = &self.binding.table.name;
        let table = printable(&format!("{database}.{table}"));
        Note { path: self.path.clone(), row: self.fingerprint(), table, event, txn: self.txn }
    }

    /// Of the row's table and key, or of all its columns if it has no key. It is stored, so it must never change.
    fn fingerprint(&self) -> Fingerprint {
        let mut bytes = Vec::new();
        let mut add = |part: &[u8]| bytes.extend((part.len() as u64).to_le_bytes().iter().chain(part));
        for TableName { database, table } in self.shard.iter().chain([&self.binding.table]).map(|table| &table.name) {
            add(database.as_bytes());
            add(table.as_bytes());
        }
        let key = &self.binding.key;
        for column in (0..self.row.width()).filter(|column| key.is_empty() || key.contains(column)) {
            let Cell::Value(value) = self.row.cell(column) else { continue };
            match value.decode() {
                // So that a key can be widened.
                Ok(Value::Int(number)) => add(&i128::from(number).to_le_bytes()),
                Ok(Value::UInt(number)) => add(&i128::from(number).to_le_bytes()),
                _ => add(value.bytes),
            }
        }
        Fingerprint::of(bytes)
    }
}
