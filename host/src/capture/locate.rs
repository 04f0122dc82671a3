//! Finds positions in a source's binlog files.

use std::collections::HashSet;
use std::sync::Arc;

use mysql_async::Row;

use super::Source;
use super::scan::{Scan, Seen};
use crate::change::{BinlogFile, Gtids, Place, Position, Prepared, Txn};
use crate::error::{Error, Result, printable};

impl Source {
    /// Oldest first.
    async fn files(&mut self) -> Result<Vec<Arc<BinlogFile>>> {
        let rows: Vec<Row> = self.session.all("SHOW BINARY LOGS").await?;
        let file = |name| Arc::new(BinlogFile { server: self.reading.server.clone(), name, created: None });
        Ok(rows.iter().filter_map(|row| row.get_opt(0)?.ok()).map(file).collect())
    }

    async fn scan_file(&self, file: &Arc<BinlogFile>) -> Result<Scan> {
        Scan::open(self, &Position { place: Place { file: file.clone(), offset: 0 }, gtids: None }).await
    }

    /// The position before the first transaction from `file` on that is `wanted`, or else the end of the binlog.
    async fn first_where(&self, file: &Arc<BinlogFile>, mut wanted: impl FnMut(&Txn) -> bool) -> Result<Position> {
        let mut scan = self.scan_file(file).await?;
        while let Some(seen) = scan.next().await? {
            if matches!(&seen, Seen::Begin(txn) if wanted(txn)) {
                break;
            }
        }
        Ok(scan.position)
    }

    /// When the file was created, unless the source no longer has it. If `file` knows another time, that is an error.
    pub(super) async fn created(&mut self, file: &Arc<BinlogFile>) -> Result<Option<u32>> {
        if !self.files().await?.iter().any(|listed| listed.name == file.name) {
            return Ok(None);
        }
        let mut scan = self.scan_file(file).await?;
        scan.next().await.map(|_| Some(scan.first_file.created))
    }

    /// Notes when a first position's file was created, so that no later reset of the source goes unnoticed.
    pub async fn identify(&mut self, mut position: Position) -> Result<Position> {
        let created = self.created(&position.place.file).await?;
        Arc::make_mut(&mut position.place.file).created = created;
        // A reset within the same second would give a file that looks the same.
        while created == Some(self.session.one("SELECT UNIX_TIMESTAMP()").await?) {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        Ok(position)
    }

    /// How many transactions follow `place`, counted only as far as can matter to anybody.
    pub async fn transactions_after(&self, place: &Place) -> Result<usize> {
        let (mut scan, mut count) = (Scan::open(self, &Position { place: place.clone(), gtids: None }).await?, 0);
        while count < 100_000
            && let Some(seen) = scan.next().await?
        {
            count += usize::from(matches!(seen, Seen::Begin(_)));
        }
        Ok(count)
    }

    pub async fn earliest(&mut self) -> Result<Position> {
        let first = self.files().await?.into_iter().next().unwrap_or_default();
        self.first_where(&first, |_| true).await
    }

    pub fn at_gtids(&self, text: &str) -> Result<Position> {
        if self.head.gtids.is_none() {
            return Err(Error::setup("`start` gives GTIDs, but the source's gtid_mode is not ON")
                .help("start from a file and offset, or switch GTIDs on"));
        }
        let gtids = Gtids::parse(text, self.reading.kind.mariadb).ok_or_else(|| {
            let variable = if self.reading.kind.mariadb { "gtid_binlog_pos" } else { "gtid_executed" };
            Error::usage(format!("`{}` in `start` is not a GTID set", printable(text)))
                .help(format!("write it as the source prints @@{variable}"))
        })?;
        let position = Position { place: Place::default(), gtids: Some(gtids) };
        if !self.head.covers(&position) {
            return Err(Error::setup("`start` names transactions that the source does not have")
                .help(format!("the source is at {}", self.head)));
        }
        Ok(position)
    }

    pub async fn at_offset(&mut self, name: &str, offset: u64) -> Result<Position> {
        let files = self.files().await?;
        let Some(file) = files.iter().find(|file| file.name == name) else {
            let first = files.first().map_or("", |file| &file.name);
            return Err(Error::setup(format!("the source has no binlog file `{}`", printable(name))).help(format!(
                "its files run from {} to {}",
                printable(first),
                printable(&self.head.place.file.name)
            )));
        };
        let wanted = Place { file: file.clone(), offset };
        let mut scan = self.scan_file(file).await?;
        let mut previous = None;
        while let Some(seen) = scan.next().await? {
            match seen {
                Seen::Begin(txn) if txn.place.is_before(&wanted) => previous = Some(txn.place.offset),
                Seen::Begin(_) => break,
                _ => {}
            }
        }
        let end = scan.first_file;
        match previous {
            _ if offset > end.read_to => Err(Error::setup(format!("{wanted} is past the end of the file"))
                .help(format!("it ends at {}", end.read_to))),
            Some(start) if offset < end.last_change => Err(Error::setup(format!("{wanted} is inside a transaction"))
                .help(format!("start at offset {start} to include it, or at {} to leave it out", end.last_change))),
            _ => Ok(scan.position),
        }
    }

    /// The position before the first transaction committed at or after `time`.
    pub async fn at_time(&mut self, time: jiff::Timestamp) -> Result<Position> {
        let now: i64 = self.session.one("SELECT UNIX_TIMESTAMP()").await?;
        if time.as_second() > now {
            return Err(Error::setup(format!("`start` is {time}, which is in the source's future"))
                .help("check the time and its zone"));
        }
        // Older servers log whole seconds.
        let kind = self.reading.kind;
        let micros =
            if kind.mariadb || kind.version < 80000 { time.as_second() * 1_000_000 } else { time.as_microsecond() };
        let micros = u64::try_from(micros).unwrap_or(0);
        let files = self.files().await?;
        for file in files.iter().rev() {
            if file.index() == 1
                || self.created(file).await?.is_some_and(|created| i64::from(created) < time.as_second())
            {
                return self.first_where(file, |txn| txn.time >= micros).await;
            }
        }
        Err(Error::setup(format!("the source has purged the binlogs that reach back to {time}"))
            .help("choose a later start, or `earliest`"))
    }

    /// The XA transactions that were prepared and still open when `commit` began, oldest first. It reads back
    /// only as far as it must to find `xid`.
    pub async fn prepared_before(&mut self, commit: &Txn, xid: &str, with_gtids: bool) -> Result<Vec<Prepared>> {
        let mut found: Vec<Prepared> = Vec::new();
        let mut seen_later = HashSet::new();
        for file in self.files().await?.iter().rev().filter(|file| file.index() <= commit.place.file.index()) {
            let mut scan = self.scan_file(file).await?;
            let (mut open, mut seen_here, mut current) = (Vec::<Prepared>::new(), HashSet::new(), None);
            while let Some(seen) = scan.next().await? {
                match (seen, &current) {
                    (Seen::Begin(txn), _)
                        if txn.place.file.name != file.name || !txn.place.is_before(&commit.place) =>
                    {
                        break;
                    }
                    (Seen::Begin(txn), _) => current = Some(if with_gtids { txn.id } else { txn.place.txn_id() }),
                    (Seen::Prepare(xid), &Some(id)) => {
                        let from = Position {
                            place: scan.position.place.clone(),
                            gtids: scan.position.gtids.clone().filter(|_| with_gtids),
                        };
                        open.push(Prepared { id, xid, from: Some(from) });
                    }
                    (Seen::Resolve(xid), _) => {
                        open.retain(|prepared| prepared.xid != xid);
                        seen_here.insert(xid);
                    }
                    _ => {}
                }
            }
            found.splice(..0, open.into_iter().filter(|prepared| !seen_later.contains(&prepared.xid)));
            seen_later.extend(seen_here);
            if found.iter().any(|prepared| prepared.xid == xid) {
                return Ok(found);
            }
        }
        Err(Error::data("an XA transaction commits whose rows are in a binlog that the source has purged")
            .help("if it changed mapped tables, make the same changes on the target"))
    }
}
