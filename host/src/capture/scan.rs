//! Reads ahead through a binlog without decoding rows, to find positions, DDL and prepared transactions.

use super::cursor::{Cursor, Reading};
use super::dump::{AtEnd, Dump};
use super::event::{Event, Logged, decode_gtid_list, decode_gtid_set};
use super::statement::judge;
use super::{Resume, Source};
use crate::change::{Place, Position, Statement, Txn};
use crate::error::Result;
use crate::schema::{self, Kind, Mapping, Parsed};

pub struct Scan {
    dump: Dump,
    reading: Reading,
    cursor: Cursor,
    /// Whether to learn the GTIDs from the head of the first file.
    learns_gtids: bool,
    /// Just before the latest transaction, or at the end of the binlog.
    pub position: Position,
    latest: Option<Txn>,
    pub first_file: FirstFile,
}

/// What has been seen so far of the file that the scan began in.
#[derive(Clone, Copy, Default)]
pub struct FirstFile {
    index: u64,
    pub created: u32,
    pub read_to: u64,
    /// Where the last transaction ended.
    pub last_change: u64,
}

pub enum Seen {
    Begin(Txn),
    /// One that is not an XA commit or rollback.
    Statement(Box<Logged>),
    Prepare(String),
    /// A prepared transaction commits or rolls back.
    Resolve(String),
}

impl FirstFile {
    fn note(&mut self, place: &Place, event: &Event<'_>) {
        if place.file.index() == self.index {
            (self.created, self.read_to) = (place.file.created.unwrap_or(0), place.offset);
            if matches!(event, Event::Query(_) | Event::Commit | Event::XaPrepare { .. }) {
                self.last_change = place.offset;
            }
        }
    }
}

impl Scan {
    pub async fn open(source: &Source, from: &Position) -> Result<Self> {
        Ok(Self {
            dump: Dump::open(&source.endpoint, from, AtEnd::Stop).await?,
            reading: source.reading.clone(),
            cursor: Cursor::new(&source.reading.server, &from.place),
            learns_gtids: from.gtids.is_none() && from.place.offset == 0 && source.head.gtids.is_some(),
            position: from.clone(),
            latest: None,
            first_file: FirstFile { index: from.place.file.index(), ..FirstFile::default() },
        })
    }

    pub async fn next(&mut self) -> Result<Option<Seen>> {
        while let Some(raw) = self.dump.next().await? {
            let event = raw.parse()?;
            self.cursor.advance(&raw, &event)?;
            self.first_file.note(&self.cursor.place, &event);
            match event {
                Event::PreviousGtids(set) if self.learns_gtids => self.position.gtids = Some(decode_gtid_set(set)?),
                Event::GtidList(list) if self.learns_gtids => self.position.gtids = Some(decode_gtid_list(list)?),
                Event::Group(group) => {
                    self.pass_latest();
                    self.learns_gtids = false;
                    // This part of the binlog is older than the source's GTIDs.
                    self.position.gtids.take_if(|_| group.gtid.is_none());
                    let txn = self.cursor.txn(&raw, &group, &self.position);
                    self.position.place = txn.place.clone();
                    self.latest = Some(txn.clone());
                    return Ok(Some(Seen::Begin(txn)));
                }
                Event::XaPrepare { one_phase: false, xid } => return Ok(Some(Seen::Prepare(xid))),
                Event::Query(query) if !query.is_begin() => {
                    let logged = query.read(&raw.header, self.reading.kind, &self.reading.collations)?;
                    return Ok(Some(match schema::classify(&logged.statement) {
                        Ok(Kind::XaCommit(xid) | Kind::XaRollback(xid)) => Seen::Resolve(xid),
                        _ => Seen::Statement(Box::new(logged)),
                    }));
                }
                _ => {}
            }
        }
        self.pass_latest();
        self.position.place = self.cursor.place.clone();
        Ok(None)
    }

    fn pass_latest(&mut self) {
        if let (Some(gtids), Some(txn)) = (&mut self.position.gtids, self.latest.take()) {
            gtids.add(txn.id);
        }
    }

    /// Hands over each DDL statement that the stream will meet between `resume` and the source's head.
    pub async fn definitions(
        source: &Source,
        resume: &Resume,
        mapping: &dyn Mapping,
        mut each: impl FnMut(&Parsed, &Statement),
    ) -> Result<()> {
        let start = &resume.progress.position;
        if start.covers(&source.head) {
            return Ok(());
        }
        let mut scan = Self::open(source, start).await?;
        let mut current = None;
        let mut temporary = resume.progress.temporary_tables.clone();
        while let Some(seen) = scan.next().await? {
            match (seen, &mut current) {
                (Seen::Begin(txn), _) if !source.head.contains(&txn.id) && !txn.place.is_before(&source.head.place) => {
                    break;
                }
                (Seen::Begin(txn), _) => current = (!start.contains(&txn.id)).then_some((txn.id, 0)),
                (Seen::Statement(logged), Some((txn, count))) => {
                    // The stream itself will stop at a statement that cannot be read.
                    let Ok(Kind::Definition(parsed)) = judge(&logged, &mut temporary, mapping) else { continue };
                    if !resume.is_defined(*txn, *count) {
                        each(&parsed, &logged.statement);
                    }
                    *count += 1;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
