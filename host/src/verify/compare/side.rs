//! One connection that reads a server's tables. Each read has a snapshot of its own, and locks no row.

use std::sync::Arc;

use mysql_async::prelude::Queryable;
use tokio::time::Instant;

use crate::change::{Origin, Row, ServerKind, Table, TableName};
use crate::config::Endpoint;
use crate::copy::{Job, Key, Layout, Range, Reader, Rows, Size, Throttle};
use crate::error::{Error, Result};
use crate::mysql::{catalog, classify, quote_table};

const PAGE_ROWS: usize = 5000;

pub struct Side {
    role: &'static str,
    endpoint: Endpoint,
    /// `None` also while it is in use, so that one whose read fails or is given up is never used again.
    reader: Option<Reader>,
    /// The most that one page of rows should weigh.
    page: usize,
}

#[derive(PartialEq)]
pub struct Sum {
    pub rows: u64,
    hashes: Option<String>,
}

impl Side {
    pub fn new(role: &'static str, endpoint: &Endpoint, page: usize) -> Self {
        Self { role, endpoint: endpoint.clone(), reader: None, page }
    }

    /// Does the work in a read-only transaction.
    async fn with<T>(&mut self, work: impl AsyncFnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        let attempt = async {
            let mut reader = match self.reader.take() {
                Some(reader) => reader,
                None => Reader::open(&self.endpoint).await?,
            };
            reader.begin(&[]).await?;
            let outcome = work(&mut reader).await?;
            self.reader = reader.end().await?;
            Ok(outcome)
        };
        let outcome = attempt.await;
        outcome.map_err(|error: Error| error.about(format_args!("{} {}", self.role, self.endpoint)))
    }

    pub async fn kind(&mut self) -> Result<ServerKind> {
        self.with(async |reader| Ok(reader.session.kind)).await
    }

    pub async fn describe(&mut self, name: &TableName) -> Result<Arc<Table>> {
        let mut found = self.with(async |reader| catalog::describe(&mut reader.session, [name]).await).await?;
        let described = found.remove(name).ok_or_else(|| Error::data(format!("the {} has no {name}", self.role)))?;
        Ok(Arc::new(described.table))
    }

    pub async fn layout(&mut self, table: &Arc<Table>) -> Result<Layout> {
        let layout = self.with(async |reader| Layout::read(&mut reader.session, table).await).await;
        layout.map_err(|error| error.about(&table.name))
    }

    pub async fn try_condition(&mut self, table: &TableName, condition: &str) -> Result<()> {
        let sql = format!("SELECT 1 FROM {} WHERE ({condition}) LIMIT 0", quote_table(table));
        // A prepared statement is never more than one.
        self.with(async |reader| reader.session.conn.exec_drop(sql, ()).await.map_err(classify)).await
    }

    /// The range of the next `rows` rows. `keys` reads nothing but the key.
    pub async fn range_after(&mut self, keys: &Arc<Layout>, after: Option<Key>, rows: usize) -> Result<Range> {
        let mut range = Range { after, up_to: None };
        if !keys.key.is_empty() {
            let clauses = format!("WHERE {} {} LIMIT {}, 1", range.condition(&keys.key)?, keys.order(), rows - 1);
            let last = self.with(async |reader| reader.read(keys, &clauses).await?.page(usize::MAX, usize::MAX).await);
            range.up_to = last.await?.rows.first().and_then(|row| keys.key_of(row));
        }
        Ok(range)
    }

    pub async fn sum(&mut self, layout: &Layout, select: &str, range: &Range) -> Result<Sum> {
        let sql = format!("SELECT {select} {} WHERE {}", layout.from(), range.condition(&layout.key)?);
        let (rows, hashes) = self.with(async |reader| reader.session.one(&sql).await).await?;
        Ok(Sum { rows, hashes })
    }

    /// Hands over the rows of the range a page at a time. A table with no key is read whole, from one snapshot.
    pub async fn read(
        &mut self,
        layout: &Arc<Layout>,
        range: &Range,
        condition: Option<&str>,
        throttle: &mut Throttle,
        mut take: impl AsyncFnMut(Vec<Row>) -> Result<()>,
    ) -> Result<()> {
        let (page, most) = (self.page, throttle.most_rows().min(PAGE_ROWS));
        if layout.key.is_empty() {
            let read = async |reader: &mut Reader| {
                let mut cursor = reader.read(layout, &format!("WHERE ({})", condition.unwrap_or("TRUE"))).await?;
                loop {
                    tokio::time::sleep_until(throttle.due()).await;
                    let (began, page) = (Instant::now(), cursor.page(most, page).await?);
                    throttle.spend(began, page.rows.len());
                    take(page.rows).await?;
                    if page.is_last {
                        return Ok(());
                    }
                }
            };
            return self.with(read).await;
        }
        let mut job = Job::new(layout.table.name.clone(), Origin::Repair, 0);
        job.condition = condition.map(str::to_owned);
        let (mut next, mut row_weight) = (Some(range.clone()), layout.row_size);
        while let Some(range) = next {
            tokio::time::sleep_until(throttle.due()).await;
            job.rows = Rows::Range(range);
            let size = Size { rows: (page / row_weight.max(1)).clamp(1, most), weight: 2 * page, shares: 1 };
            let began = Instant::now();
            let mut chunk = self.with(async |reader| reader.chunk(layout, &job, size).await).await?;
            throttle.spend(began, chunk.rows.len());
            (next, row_weight) = (chunk.rest.pop(), chunk.weight / chunk.rows.len().max(1));
            take(chunk.rows).await?;
        }
        Ok(())
    }
}
