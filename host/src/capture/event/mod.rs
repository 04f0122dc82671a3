//! Binlog events, read in place. Any bytes give an event or an error, never a panic.

mod decoder;
mod gtid;
mod query;
mod reader;
mod rows;
mod table_map;

use bytes::Bytes;

pub use decoder::Decoder;
pub use gtid::{Group, decode_gtid_list, decode_gtid_set, encode_gtid_set};
pub use query::{Collations, Logged, Query};
use reader::Reader;
pub use reader::damaged;
pub use rows::{Rows, RowsKind};
pub use table_map::{Layout, TableMap};

use crate::error::{Error, Result};

pub const HEADER_SIZE: usize = 19;
const FORMAT_DESCRIPTION: u8 = 15;
pub const TRANSACTION_PAYLOAD: u8 = 40;
const ARTIFICIAL: u16 = 0x20;
const IGNORABLE: u16 = 0x80;

#[derive(Clone, Copy)]
pub struct Header {
    /// In seconds since the Unix epoch.
    pub time: u32,
    kind: u8,
    server_id: u32,
    /// Including the header and the checksum.
    pub size: usize,
    /// The low half of the offset at which the event ends.
    pub end: u32,
    flags: u16,
}

/// An event that has passed its checksum, and no longer holds it.
pub struct RawEvent {
    pub header: Header,
    bytes: Bytes,
}

pub enum Event<'a> {
    /// The following events come from this file.
    Rotate {
        file: &'a str,
        offset: u64,
    },
    /// The first event of a file, whose time is the file's.
    Format {
        /// The server has just started.
        restarted: bool,
    },
    /// The GTIDs of all earlier files, still encoded.
    PreviousGtids(&'a [u8]),
    GtidList(&'a [u8]),
    Heartbeat,
    /// Opens every transaction and every statement outside one.
    Group(Group),
    Query(Query<'a>),
    TableMap(TableMap<'a>),
    Rows(Rows<'a>),
    Commit,
    XaPrepare {
        one_phase: bool,
        xid: String,
    },
    /// The source says that changes are missing here.
    Incident,
    /// It changes no data.
    Other,
}

impl RawEvent {
    fn header(bytes: &[u8]) -> Result<Header> {
        let mut reader = Reader(bytes);
        Ok(Header {
            time: reader.uint(4)? as u32,
            kind: reader.byte()?,
            server_id: reader.uint(4)? as u32,
            size: reader.uint(4)? as usize,
            end: reader.uint(4)? as u32,
            flags: reader.uint(2)? as u16,
        })
    }

    /// Whether it is in the file, rather than made up for the link.
    pub fn is_logged(&self) -> bool {
        self.header.flags & ARTIFICIAL == 0 && self.header.end != 0
    }

    pub fn parse(&self) -> Result<Event<'_>> {
        use RowsKind::{Delete, Insert, PartialUpdate, Update};
        let mut body = Reader(&self.bytes[HEADER_SIZE..]);
        let kind = self.header.kind;
        let rows = |change| Rows::parse(body, change, matches!(kind, 30..=39 | 169..), kind >= 166).map(Event::Rows);
        Ok(match kind {
            2 => Event::Query(Query::parse(body, 0, false)?),
            // LOAD DATA, logged as a statement.
            18 => Event::Query(Query::parse(body, 13, false)?),
            165 => Event::Query(Query::parse(body, 0, true)?),
            4 => Event::Rotate { offset: body.uint(8)?, file: reader::name(body.0)? },
            // After the versions of the format and the server comes a time that only such a file has.
            FORMAT_DESCRIPTION => Event::Format { restarted: body.take(52).and_then(|_| body.uint(4))? != 0 },
            16 => Event::Commit,
            19 => Event::TableMap(TableMap::parse(body)?),
            23 | 30 | 166 | 169 => rows(Insert)?,
            24 | 31 | 167 | 170 => rows(Update)?,
            25 | 32 | 168 | 171 => rows(Delete)?,
            39 => rows(PartialUpdate)?,
            26 => Event::Incident,
            27 | 41 => Event::Heartbeat,
            33 | 34 => Event::Group(Group::parse(body, &self.header, kind == 34)?),
            42 => Event::Group(Group::parse_tagged(body)?),
            162 => Event::Group(Group::parse_mariadb(body, &self.header)?),
            35 => Event::PreviousGtids(body.0),
            163 => Event::GtidList(body.0),
            38 => {
                let (one_phase, format) = (body.byte()? != 0, body.uint(4)?);
                let (global, branch) = (body.uint(4)? as usize, body.uint(4)? as usize);
                let (global, branch) = (hex::encode(body.take(global)?), hex::encode(body.take(branch)?));
                // As the XA COMMIT will spell it.
                Event::XaPrepare { one_phase, xid: format!("X'{global}',X'{branch}',{format}") }
            }
            // A stop; the inputs of a statement, which is judged when it arrives; comments; group replication's
            // bookkeeping; and MariaDB's comments, checkpoints and encryption mark.
            3 | 5 | 9 | 11 | 13 | 14 | 17 | 28 | 29 | 36 | 37 | 160 | 161 | 164 => Event::Other,
            _ if self.header.flags & IGNORABLE != 0 => Event::Other,
            _ => {
                return Err(Error::data(format!(
                    "the binlog holds an event of type {kind}, which this version cannot read"
                ))
                .help("upgrade Lontra, or switch off the source's feature that writes it"));
            }
        })
    }
}
