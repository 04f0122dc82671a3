//! Runs events through the decoder and the assembler, with no server. The fuzzers use it too.

use std::sync::Arc;

use bytes::Bytes;

use crate::capture::event::Decoder;
use crate::capture::{Assembler, Item, Reading, Resume};
use crate::change::{Collation, Gtids, Progress, ServerKind, TableName, TxnSet};
use crate::schema::{Followed, FollowedDatabase, History, Mapping};

/// Maps each database to its name with `_copy`, but for tables that start with `skip`.
/// Those that start with `u` have plugins.
pub struct Copies;

impl Mapping for Copies {
    fn follow(&self, name: &TableName) -> Option<Followed> {
        let target = TableName::new(self.database(&name.database)?.target, &name.table);
        let has_plugins = name.table.starts_with('u');
        (!name.table.starts_with("skip")).then_some(Followed { target, entry: has_plugins.into(), has_plugins })
    }

    fn database(&self, name: &str) -> Option<FollowedDatabase> {
        (!name.starts_with("skip")).then(|| FollowedDatabase { target: format!("{name}_copy"), whole: true })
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
