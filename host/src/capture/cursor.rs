//! Follows where in the source's files the events come from.

use std::sync::Arc;

use super::event::{Collations, Event, Group, RawEvent, damaged};
use crate::change::{BinlogFile, Place, Position, ServerKind, Txn};
use crate::error::{Error, Result, printable};

pub const RESTART_ELSEWHERE: &str =
    "run `lontra reset PIPELINE --to now` and then `lontra verify --repair`, as docs/verify.md describes";

/// What is needed to read one server's events.
#[derive(Clone, Default)]
pub struct Reading {
    pub server: String,
    pub kind: ServerKind,
    pub collations: Arc<Collations>,
}

pub struct Cursor {
    /// Where the last event ended.
    pub place: Place,
    pub has_opened_file: bool,
}

pub fn was_reset(how: String) -> Error {
    Error::setup(format!("its binlog was reset, or the server was restored or replaced: {how}")).help(RESTART_ELSEWHERE)
}

impl Cursor {
    pub fn new(server: &str, start: &Place) -> Self {
        let elsewhere =
            || Place { file: Arc::new(BinlogFile { server: server.to_owned(), ..BinlogFile::default() }), offset: 0 };
        Self { place: if start.file.server == server { start.clone() } else { elsewhere() }, has_opened_file: false }
    }

    pub fn advance(&mut self, raw: &RawEvent, event: &Event<'_>) -> Result<()> {
        let file = &self.place.file;
        match *event {
            Event::Rotate { file: name, offset } if name == file.name => self.place.offset = offset,
            Event::Rotate { file: name, offset } => {
                let next = BinlogFile { server: file.server.clone(), name: name.to_owned(), created: None };
                if file.created.is_some() && next.index() < file.index() {
                    return Err(was_reset(format!("it is back in {}", printable(name))));
                }
                self.place = Place { file: Arc::new(next), offset };
            }
            Event::Format { .. } => {
                if file.created.is_some_and(|created| created != raw.header.time) {
                    return Err(was_reset(format!("{} is not the file that was read before", printable(&file.name))));
                }
                Arc::make_mut(&mut self.place.file).created = Some(raw.header.time);
                self.place.offset = self.place.offset.max(raw.header.end.into());
                self.has_opened_file = true;
            }
            Event::Heartbeat => {}
            // Headers hold only the low half of an offset, and a huge transaction takes a file past 4 GiB.
            _ if raw.is_logged() => {
                let (high, end) = (self.place.offset >> 32 << 32, u64::from(raw.header.end));
                let wrapped = self.place.offset.saturating_sub(high | end) > 1 << 31;
                let offset = (high | end).checked_add(u64::from(wrapped) << 32);
                self.place.offset = offset.ok_or_else(|| damaged("an event has an impossible offset"))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The transaction that `raw`, the last event, opens. It is named in the way that `position` counts.
    pub fn txn(&self, raw: &RawEvent, group: &Group, position: &Position) -> Txn {
        let place =
            Place { file: self.place.file.clone(), offset: self.place.offset.saturating_sub(raw.header.size as u64) };
        let id = group.gtid.filter(|_| position.gtids.is_some()).unwrap_or_else(|| place.txn_id());
        Txn { id, place, time: group.time }
    }
}
