//! How one version of a source table is read.

use std::sync::Arc;

use mysql_async::Value as Sent;

use super::{encode, json};
use crate::change::{
    ColumnDetail, ColumnType, Content, Described, Encoding, Row, ServerKind, Slot, Table, UniqueIndex,
};
use crate::copy::KeyColumn;
use crate::error::{Error, Result, printable};
use crate::mysql::{Session, catalog, quote_name, quote_table, quote_text};

pub struct Layout {
    /// What the rows follow.
    pub table: Arc<Table>,
    /// Empty if no index gives its rows one after another, and so it can only be read whole.
    pub key: Vec<KeyColumn>,
    /// Where the key lies in a row.
    pub key_columns: Vec<usize>,
    pub key_index: String,
    /// Otherwise a read sees the rows as they are when it runs, whatever the snapshot.
    pub transactional: bool,
    /// The source's own estimate.
    pub row_size: usize,
    details: Vec<ColumnDetail>,
    server: ServerKind,
}

impl Layout {
    /// Fails if the source's table is not `table` any more, as when DDL has come since.
    pub async fn read(session: &mut Session, table: &Arc<Table>) -> Result<Self> {
        let name = &table.name;
        let alike = |now: &Described| {
            let same = |(now, known): (&crate::change::Column, &crate::change::Column)| now.is_named(&known.name);
            now.table.columns.len() == table.columns.len() && now.table.columns.iter().zip(&table.columns).all(same)
        };
        let described = catalog::describe(session, [name]).await?.remove(name).filter(alike).ok_or_else(differs)?;
        let this =
            format!("TABLE_SCHEMA = {} AND TABLE_NAME = {}", quote_text(&name.database), quote_text(&name.table));
        let sql = format!(
            "SELECT INDEX_NAME FROM information_schema.STATISTICS WHERE {this} \
             GROUP BY INDEX_NAME HAVING COUNT(DISTINCT COLLATION) > 1"
        );
        let runs_both_ways: Vec<String> = session.all(&sql).await?;
        let sql = format!("SELECT IFNULL(AVG_ROW_LENGTH, 0) FROM information_schema.TABLES WHERE {this}");
        let row_size = session.one(&sql).await?;

        let has_json = table.columns.iter().any(|column| column.kind == ColumnType::Json);
        if has_json && !json::lists_types(session.kind) {
            tracing::warn!("MySQL 5.7 does not tell the types inside JSON, so those in {name} follow from their text");
        }

        let orders = |&column: &usize| {
            !described.details[column].nullable && !matches!(table.columns[column].kind, ColumnType::Set { .. })
        };
        let columns_of = |index: &UniqueIndex| -> Option<Vec<usize>> {
            let whole = index.parts.iter().map(|part| part.column.as_deref().filter(|_| !part.prefix));
            whole.map(|name| table.column_index(name?).filter(orders)).collect()
        };
        // A minimal image holds only the primary key.
        let has_primary = described.unique_indexes.iter().any(|index| index.primary);
        let usable = |index: &&UniqueIndex| {
            index.visible && index.primary == has_primary && !runs_both_ways.contains(&index.name)
        };
        let mut indexes = described.unique_indexes.iter().filter(usable);
        let (key_index, key_columns) =
            indexes.find_map(|index| Some((index.name.clone(), columns_of(index)?))).unwrap_or_default();
        let key_column = |&column: &usize| KeyColumn {
            name: table.columns[column].name.clone(),
            kind: table.columns[column].kind.clone(),
            collation: described.details[column].collation.clone(),
        };
        Ok(Self {
            table: table.clone(),
            key: key_columns.iter().map(key_column).collect(),
            key_columns,
            key_index,
            transactional: described.transactional,
            row_size,
            details: described.details,
            server: session.kind,
        })
    }

    /// Reads only these columns, followed by whatever of the key is not among them.
    #[must_use]
    pub fn only(&self, columns: &[usize]) -> Self {
        let rest = self.key_columns.iter().filter(|column| !columns.contains(column));
        let kept: Vec<usize> = columns.iter().chain(rest).copied().collect();
        Self {
            table: Arc::new(self.table.with_columns(&kept)),
            key: self.key.clone(),
            key_columns: self.key_columns.iter().filter_map(|key| kept.iter().position(|it| it == key)).collect(),
            key_index: self.key_index.clone(),
            details: kept.iter().map(|&column| self.details[column].clone()).collect(),
            ..*self
        }
    }

    /// The table, to be read along its key.
    pub fn from(&self) -> String {
        let hint =
            if self.key.is_empty() { String::new() } else { format!(" FORCE INDEX ({})", quote_name(&self.key_index)) };
        format!("FROM {}{hint}", quote_table(&self.table.name))
    }

    pub fn order(&self) -> String {
        let names: Vec<_> = self.key.iter().map(|column| self.qualified(&column.name)).collect();
        format!("ORDER BY {}", names.join(", "))
    }

    fn qualified(&self, column: &str) -> String {
        format!("{}.{}", quote_table(&self.table.name), quote_name(column))
    }

    pub(super) fn select(&self) -> String {
        let expressions = self.table.columns.iter().map(|column| match (&column.kind, self.qualified(&column.name)) {
            (ColumnType::Enum { .. } | ColumnType::Set { .. }, name) => format!("CAST({name} AS UNSIGNED)"),
            (ColumnType::Packed { .. }, name) => format!("CAST({name} AS BINARY)"),
            (ColumnType::Json, name) => format!("{name}, {}", json::types_of(&name, self.server)),
            (_, name) => name,
        });
        // Such a table is locked against writers for as long as it is read, and that must not wait for the target.
        let buffer = if self.transactional { "" } else { "SQL_BUFFER_RESULT " };
        format!("SELECT {buffer}{} {}", expressions.collect::<Vec<_>>().join(", "), self.from())
    }

    /// Takes a row of [`Self::select`].
    pub(super) fn row(&self, sent: &[Sent], bytes: &mut Vec<u8>) -> Result<Row> {
        bytes.clear();
        let (mut sent, mut slots) = (sent.iter(), Vec::with_capacity(self.details.len()));
        for (column, detail) in self.table.columns.iter().zip(&self.details) {
            let start = bytes.len() as u32;
            let value = sent.next().ok_or_else(differs)?;
            let types = if matches!(column.kind, ColumnType::Json) { sent.next() } else { None };
            let content = match (value, types) {
                (Sent::NULL, _) => Some(Content::Null),
                (Sent::Bytes(text), Some(Sent::Bytes(types))) => {
                    json::rebuild(text, types, bytes).map(|()| Content::Value(Encoding::Json))
                }
                _ => encode::value(value, &column.kind, detail, bytes).map(Content::Value),
            };
            let content = content.ok_or_else(|| {
                let cause =
                    format!("column `{}` holds a value that is no valid {}", printable(&column.name), column.kind);
                Error::data(cause).help("correct the value on the source")
            })?;
            slots.push(Slot { content, start, end: bytes.len() as u32 });
        }
        Ok(Row::over(bytes::Bytes::copy_from_slice(bytes), slots))
    }
}

fn differs() -> Error {
    Error::data("it differs from its known definition")
        .help("it was changed without the binlog; read it again with `lontra reset PIPELINE --to START`")
}
