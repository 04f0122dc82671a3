//! Asks a source for its binlog, and turns the packets that it sends into whole, checked events.

use std::fs::File;
use std::io::{BufReader, Seek, Write};

use bytes::{Buf, BufMut, Bytes};

use super::cursor::RESTART_ELSEWHERE;
use super::event::{Decoder, HEADER_SIZE, RawEvent, TRANSACTION_PAYLOAD, encode_gtid_set};
use super::held::spill_error;
use super::link::{FULL_PACKET, Link, refusal, unexpected};
use crate::change::{Gtids, Place, Position};
use crate::config::Endpoint;
use crate::error::{Error, Result, printable};
use crate::mysql::{MAX_PACKET, quote_text, server_error};

const COM_BINLOG_DUMP: u8 = 0x12;
const COM_BINLOG_DUMP_GTID: u8 = 0x1E;
const NON_BLOCKING: u16 = 1;
const THROUGH_GTID: u16 = 4;
const CANNOT_READ_BINLOG: u16 = 1236;
const FIRST_OFFSET: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum AtEnd {
    Wait,
    Stop,
}

pub struct Dump {
    link: Link,
    decoder: Decoder,
    at_end: AtEnd,
    ended: bool,
    partial: Option<Partial>,
}

/// An event that spans packets. A compressed transaction can be as large as a gigabyte, so it waits on disk.
enum Partial {
    Memory(Vec<u8>),
    Disk(File),
}

impl Dump {
    pub async fn open(endpoint: &Endpoint, from: &Position, at_end: AtEnd) -> Result<Self> {
        let mut link = Link::open(endpoint).await?;
        // While the target is slow nothing is read, and the source must wait for that rather than hang up.
        let mut setup = "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', \
                         @master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, \
                         @mariadb_slave_capability = 4, net_write_timeout = 31536000"
            .to_owned();
        let flags = if at_end == AtEnd::Stop { NON_BLOCKING } else { 0 };
        let request = match &from.gtids {
            Some(Gtids::MySql(set)) => gtid_request(&encode_gtid_set(set), flags),
            Some(gtids @ Gtids::MariaDb(_)) => {
                setup += &format!(", @slave_connect_state = {}", quote_text(&gtids.to_string()));
                file_request(&Place::default(), flags)
            }
            None => file_request(&from.place, flags),
        };
        link.run(&setup).await?;
        link.command(&request).await?;
        Ok(Self { link, decoder: Decoder::default(), at_end, ended: false, partial: None })
    }

    /// The next event, if it has arrived.
    pub fn buffered(&mut self) -> Result<Option<RawEvent>> {
        loop {
            if let Some(event) = self.decoder.next_inner()? {
                return Ok(Some(event));
            }
            let Some(packet) = self.link.buffered() else { return Ok(None) };
            if let Some(event) = self.accept(packet.freeze())? {
                return Ok(Some(event));
            }
        }
    }

    fn accept(&mut self, mut packet: Bytes) -> Result<Option<RawEvent>> {
        let continues = packet.len() == FULL_PACKET;
        if self.partial.is_none() {
            match packet.first() {
                Some(0) => packet.advance(1),
                Some(0xFE) if self.at_end == AtEnd::Stop => {
                    self.ended = true;
                    return Ok(None);
                }
                Some(0xFE) => return Err(Error::transient("the source is shutting down")),
                _ => return Err(refusal(&packet).map_or_else(unexpected, |(code, message)| dump_error(code, &message))),
            }
            if !continues {
                return self.decoder.accept(packet);
            }
        }
        let partial = match &mut self.partial {
            Some(partial) => partial,
            none if packet[4] == TRANSACTION_PAYLOAD => {
                none.insert(Partial::Disk(tempfile::tempfile().map_err(spill_error)?))
            }
            none => none.insert(Partial::Memory(Vec::new())),
        };
        match partial {
            Partial::Memory(event) if event.len() > MAX_PACKET + HEADER_SIZE => return Err(unexpected()),
            Partial::Memory(event) => event.extend_from_slice(&packet),
            Partial::Disk(file) => file.write_all(&packet).map_err(spill_error)?,
        }
        match self.partial.take_if(|_| !continues) {
            None => Ok(None),
            Some(Partial::Memory(event)) => self.decoder.accept(event.into()),
            Some(Partial::Disk(mut file)) => {
                file.rewind().map_err(spill_error)?;
                self.decoder.accept_payload(BufReader::new(file)).map(|()| None)
            }
        }
    }

    pub async fn fill(&mut self) -> Result<()> {
        self.link.fill().await
    }

    /// The next event, or `None` at the end of a dump that stops there.
    pub async fn next(&mut self) -> Result<Option<RawEvent>> {
        loop {
            match self.buffered()? {
                None if !self.ended => self.fill().await?,
                event => return Ok(event),
            }
        }
    }
}

fn dump_error(code: u16, message: &str) -> Error {
    if code != CANNOT_READ_BINLOG {
        return server_error(code, message);
    }
    let lowered = message.to_lowercase();
    let cause = if ["purged", "could not find first log", "could not find gtid state"]
        .iter()
        .any(|sign| lowered.contains(sign))
    {
        "the source has purged binlogs that the pipeline still needs"
    } else {
        "the source cannot send its binlog from the pipeline's position"
    };
    Error::setup(format!("{cause}: {}", printable(message))).help(RESTART_ELSEWHERE)
}

/// A source hangs up on the earlier of two readers with one id. Real replicas have small ones.
fn reader_id() -> u32 {
    fastrand::u32(1 << 31..)
}

fn file_request(place: &Place, flags: u16) -> Vec<u8> {
    let mut request = vec![COM_BINLOG_DUMP];
    // An offset that does not fit is reached by reading the file from its start.
    request.put_u32_le(u32::try_from(place.offset).unwrap_or(0).max(FIRST_OFFSET as u32));
    request.put_u16_le(flags);
    request.put_u32_le(reader_id());
    request.put_slice(place.file.name.as_bytes());
    request
}

fn gtid_request(set: &[u8], flags: u16) -> Vec<u8> {
    let mut request = vec![COM_BINLOG_DUMP_GTID];
    request.put_u16_le(flags | THROUGH_GTID);
    request.put_u32_le(reader_id());
    request.put_u32_le(0);
    request.put_u64_le(FIRST_OFFSET);
    request.put_u32_le(set.len() as u32);
    request.put_slice(set);
    request
}
