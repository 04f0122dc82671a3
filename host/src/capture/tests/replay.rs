//! Runs events through the decoder and the assembler, with no server. The fuzzers use it too.

use std::sync::Arc;

use bytes::Bytes;

use crate::capture::event::Decoder;
use crate::capture::{Assembler, Item, Reading, Resume};
use crate::change::{Collation, Column, ColumnType, Gtids, Progress, ServerKind, Table, TableName, TxnSet};
use crate::error::Result;
use crate::schema::{Followed, FollowedDatabase, History, Mapping, Projection, Projector};

/// Maps each database to its name with `_copy`, but for tables that start with `skip`. Those that start with `m`
/// merge into one. Those that start with `u` go through [`Veil`], and to a second table as they are.
pub struct Copies;

impl Mapping for Copies {
    fn fan_out(&self, name: &TableName) -> Vec<Followed> {
        let Some(database) = self.database(&name.database) else { return Vec::new() };
        let to = |entry, table: &str| Followed {
            target: TableName::new(&database.target, table),
            entry,
            ..Followed::default()
        };
        match name.table.as_str() {
            table if table.starts_with("skip") => Vec::new(),
            table if table.starts_with('m') => vec![Followed { merged: true, ..to(0, "merged") }],
            table if table.starts_with('u') => {
                vec![Followed { treatment: Some(1), ..to(1, table) }, to(2, &format!("all_{table}"))]
            }
            table => vec![to(3, table)],
        }
    }

    fn fan_out_database(&self, name: &str) -> Vec<FollowedDatabase> {
        let to = FollowedDatabase { target: format!("{name}_copy"), whole: true, merged: false };
        (!name.starts_with("skip")).then_some(to).into_iter().collect()
    }

    fn has_plugins(&self) -> bool {
        true
    }
}

/// By the start of a column's name, it withholds (`w`), masks (`m`) or renames (`r`) it.
pub struct Veil<'a>(pub &'a dyn Mapping);

impl Projector for Veil<'_> {
    fn project(&mut self, table: &Arc<Table>, entry: usize) -> Result<Projection> {
        let name = self.0.fan_out(&table.name).into_iter().find(|to| to.entry == entry).unwrap_or_default().target;
        let starts = |column: &Column, letter| column.name.to_lowercase().starts_with(letter);
        let passing = || table.columns.iter().enumerate().filter(|(_, column)| !starts(column, 'w'));
        let veil = |(_, column): (usize, &Column)| match column {
            _ if starts(column, 'm') => Column::new(&column.name, ColumnType::Text { charset: "utf8mb4".to_owned() }),
            _ if starts(column, 'r') => Column { name: format!("{}_2", column.name), ..column.clone() },
            _ => column.clone(),
        };
        Ok(Projection {
            table: Arc::new(Table { name, columns: passing().map(veil).collect(), ..Table::default() }),
            sources: passing().map(|(index, _)| Some(index)).collect(),
            computed: passing().map(|(_, column)| starts(column, 'm')).collect(),
            filtered: false,
        })
    }
}

pub const COLLATIONS: [(u16, &str); 12] = [
    (255, "utf8mb4_0900_ai_ci"),
    (45, "utf8mb4_general_ci"),
    (33, "utf8mb3_general_ci"),
    (63, "binary"),
    (8, "latin1_swedish_ci"),
    (4, "cp850_general_ci"),
    (10, "swe7_swedish_ci"),
    (1, "big5_chinese_ci"),
    (12, "ujis_japanese_ci"),
    (13, "sjis_japanese_ci"),
    (28, "gbk_chinese_ci"),
    (248, "gb18030_chinese_ci"),
];

pub fn collation(name: &str) -> Collation {
    Collation { name: name.to_owned(), charset: name.split('_').next().unwrap_or(name).to_owned() }
}

/// Starts from an empty history, and stops at the first fault, as the stream does.
pub fn replay(events: impl IntoIterator<Item = Bytes>, kind: ServerKind, gtids: bool, page: usize) -> Vec<Item> {
    let collations = Arc::new(COLLATIONS.iter().map(|&(id, name)| (id, collation(name))).collect());
    let mut progress = Progress::default();
    progress.position.gtids = Gtids::parse("", kind.mariadb).filter(|_| gtids);
    let resume = Resume { progress, beyond: TxnSet::default(), defined: None, history: History::default() };
    let mut assembler =
        Assembler::new(Reading { kind, collations, ..Reading::default() }, resume, Arc::new(Copies), page);
    let (mut decoder, mut events, mut items) = (Decoder::default(), events.into_iter(), Vec::new());
    let mut ended = false;
    while !ended {
        let next = decoder.next_inner().transpose().map(|inner| inner.map(Some));
        match next.or_else(|| events.next().map(|bytes| decoder.accept(bytes))) {
            Some(Ok(event)) => {
                if let Some(Err(fault)) = event.map(|event| assembler.accept(&event)) {
                    assembler.fail(fault);
                }
            }
            Some(Err(error)) => assembler.fail(error.into()),
            None => {
                assembler.flush();
                ended = true;
            }
        }
        while let Some(item) = assembler.pop() {
            ended |= matches!(item, Item::Fault(_) | Item::Unprepared { .. });
            items.push(item);
        }
    }
    items
}
