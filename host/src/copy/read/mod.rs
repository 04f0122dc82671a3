//! Reads a source's rows from a snapshot, as the binlog would give them. It takes no lock on a row.

mod chunk;
pub(super) mod encode;
mod json;
mod layout;

use std::collections::BTreeMap;
use std::sync::Arc;

use mysql_async::prelude::Queryable;
use mysql_async::{BinaryProtocol, QueryResult};

pub use chunk::{Chunk, Size};
pub use json::{lists_types, types_of};
pub use layout::Layout;

use crate::change::{Change, Row, TableName};
use crate::config::Endpoint;
use crate::error::Result;
use crate::mysql::{Session, classify, quote_table};

/// Otherwise the sizes of tables may be a day old, and the server writes them down.
const FRESH_STATISTICS: &str = "/*!80003 , information_schema_stats_expiry = 0 */";

/// About how many rows each table has that the account can see.
pub async fn estimates(session: &mut Session) -> Result<BTreeMap<TableName, u64>> {
    session.run(&format!("SET sql_big_selects = 1 {FRESH_STATISTICS}")).await?;
    let sql = "SELECT TABLE_SCHEMA, TABLE_NAME, IFNULL(TABLE_ROWS, 0) FROM information_schema.TABLES \
               WHERE TABLE_SCHEMA NOT IN ('information_schema', 'performance_schema')";
    let entry = |(database, table, rows)| (TableName { database, table }, rows);
    Ok(session.all(sql).await?.into_iter().map(entry).collect())
}

pub struct Reader {
    pub session: Session,
    guard: Guard,
}

/// Ends a read that is given up. The driver would otherwise fetch all the rest of it.
struct Guard {
    endpoint: Endpoint,
    connection: u32,
    reading: bool,
}

/// A read in progress.
pub struct Cursor<'a> {
    result: QueryResult<'a, 'static, BinaryProtocol>,
    layout: Arc<Layout>,
    guard: &'a mut Guard,
    scratch: Vec<u8>,
}

#[derive(Default)]
pub struct Page {
    pub rows: Vec<Row>,
    /// What they weigh as changes.
    pub weight: usize,
    /// The read has no more.
    pub is_last: bool,
}

impl Reader {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        let mut session = Session::open(endpoint).await?;
        // While the target is slow nothing is read, and the source must wait for that rather than hang up.
        let setup = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
                     SET sql_mode = 'ALLOW_INVALID_DATES', sql_big_selects = 1, sql_auto_is_null = 0, \
                     completion_type = 'NO_CHAIN', net_write_timeout = 31536000, group_concat_max_len = 1073741824";
        let limit = if session.kind.mariadb { "max_statement_time" } else { "max_execution_time" };
        session.run(&format!("{setup}, {limit} = 0 {FRESH_STATISTICS}")).await?;
        Ok(Self { guard: Guard { endpoint: endpoint.clone(), connection: session.conn.id(), reading: false }, session })
    }

    /// Takes the snapshot. From then on, DDL on the tables waits until [`Self::end`].
    pub async fn begin(&mut self, tables: &[TableName]) -> Result<()> {
        self.session.run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY").await?;
        for table in tables {
            self.session.run(&format!("SELECT 1 FROM {} LIMIT 0", quote_table(table))).await?;
        }
        Ok(())
    }

    /// `clauses` follow the table's name.
    pub async fn read(&mut self, layout: &Arc<Layout>, clauses: &str) -> Result<Cursor<'_>> {
        // Text comes in its column's character set. Only a prepared statement gives a FLOAT's every bit.
        self.session.run("SET character_set_results = NULL").await?;
        self.guard.reading = true;
        let result = self.session.conn.exec_iter(format!("{} {clauses}", layout.select()), ()).await;
        Ok(Cursor {
            result: result.map_err(classify)?,
            layout: layout.clone(),
            guard: &mut self.guard,
            scratch: Vec::new(),
        })
    }

    /// Lets go of the snapshot. A reader whose read is unfinished cannot be used again.
    pub async fn end(mut self) -> Result<Option<Self>> {
        if self.guard.reading {
            return Ok(None);
        }
        self.session.run("COMMIT; SET character_set_results = utf8mb4").await.map(|()| Some(self))
    }
}

impl Cursor<'_> {
    /// The next rows, until there are `most` or they weigh `budget`.
    pub async fn page(&mut self, most: usize, budget: usize) -> Result<Page> {
        let mut page = Page::default();
        while page.weight < budget && page.rows.len() < most {
            let Some(sent) = self.result.next().await.map_err(classify)? else {
                (page.is_last, self.guard.reading) = (true, false);
                break;
            };
            let row = self.layout.row(&sent.unwrap(), &mut self.scratch)?;
            page.weight += size_of::<Change>() + row.weight();
            page.rows.push(row);
        }
        Ok(page)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.reading, tokio::runtime::Handle::try_current()) {
            let (endpoint, sql) = (self.endpoint.clone(), format!("KILL QUERY {}", self.connection));
            runtime.spawn(async move { Session::open(&endpoint).await?.run(&sql).await });
        }
    }
}
