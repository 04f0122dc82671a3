//! The events that open a transaction, and GTID sets in their binary form.

use bytes::BufMut;

use super::Header;
use super::reader::{Reader, damaged};
use crate::change::{Gtids, Series, Tag, TxnId, TxnSet};
use crate::error::Result;

/// Marks a set with tags, in both the first and the last byte of its count.
const TAGGED: u64 = 1 << 56 | 1;

pub struct Group {
    pub gtid: Option<TxnId>,
    /// When it was committed, in microseconds since the Unix epoch.
    pub time: u64,
    /// MariaDB logs no BEGIN or XA START, and says so here instead.
    pub begins: bool,
    pub prepares: bool,
}

fn uuid(bytes: &[u8]) -> Result<[u8; 16]> {
    bytes.try_into().map_err(|_| damaged("a server's UUID has the wrong length"))
}

fn tag(reader: &mut Reader<'_>) -> Result<Tag> {
    let length = reader.varint()?;
    Tag::new(reader.take(length as usize)?).ok_or_else(|| damaged("a GTID has an invalid tag"))
}

fn micros(header: &Header) -> u64 {
    u64::from(header.time) * 1_000_000
}

impl Group {
    pub(super) fn parse(mut body: Reader<'_>, header: &Header, anonymous: bool) -> Result<Self> {
        body.byte()?;
        let series = Series::Gtid { server: uuid(body.take(16)?)?, tag: Tag::default() };
        let gtid = (!anonymous).then_some(TxnId { series, number: body.uint(8)? });
        // After the logical clock, MySQL 8 adds the commit time in 55 bits.
        let time = if body.0.len() >= 24 { Reader(&body.0[17..]).uint(7)? & ((1 << 55) - 1) } else { micros(header) };
        Ok(Self { gtid, time, begins: false, prepares: false })
    }

    /// Three numbers of framing, then numbered fields of which the first seven are always there.
    pub(super) fn parse_tagged(mut body: Reader<'_>) -> Result<Self> {
        for _ in 0..3 {
            body.varint()?;
        }
        let (mut server, mut label, mut number) = ([0; 16], Tag::default(), 0);
        loop {
            match body.varint()? {
                1 => server.iter_mut().try_for_each(|byte| body.varint().map(|value| *byte = value as u8))?,
                2 => number = body.varint()? >> 1,
                3 => label = tag(&mut body)?,
                6 => {
                    let gtid = Some(TxnId { series: Series::Gtid { server, tag: label }, number });
                    return Ok(Self { gtid, time: body.varint()?, begins: false, prepares: false });
                }
                _ => drop(body.varint()?),
            }
        }
    }

    pub(super) fn parse_mariadb(mut body: Reader<'_>, header: &Header) -> Result<Self> {
        const STANDALONE: u8 = 1;
        const PREPARED_XA: u8 = 64;
        let (number, domain, flags) = (body.uint(8)?, body.uint(4)? as u32, body.byte()?);
        let gtid = Some(TxnId { series: Series::MariaDb { domain, server: header.server_id }, number });
        Ok(Self { gtid, time: micros(header), begins: flags & STANDALONE == 0, prepares: flags & PREPARED_XA != 0 })
    }
}

pub fn decode_gtid_set(bytes: &[u8]) -> Result<Gtids> {
    let mut reader = Reader(bytes);
    let count = reader.uint(8)?;
    let tagged = count >> 56 != 0;
    let mut set = TxnSet::default();
    for _ in 0..if tagged { count << 8 >> 16 } else { count } {
        let server = uuid(reader.take(16)?)?;
        let series = Series::Gtid { server, tag: if tagged { tag(&mut reader)? } else { Tag::default() } };
        for _ in 0..reader.uint(8)? {
            set.insert_range(series, reader.uint(8)?..reader.uint(8)?);
        }
    }
    Ok(Gtids::MySql(set))
}

pub fn encode_gtid_set(set: &TxnSet) -> Vec<u8> {
    let members: Vec<_> = (set.series())
        .filter_map(|(series, numbers)| match series {
            Series::Gtid { server, tag } => Some((server, tag.as_bytes(), numbers)),
            _ => None,
        })
        .collect();
    // Servers before 8.3 know only the form without tags.
    let tagged = members.iter().any(|(_, tag, _)| !tag.is_empty());
    let mut bytes = Vec::new();
    bytes.put_u64_le(if tagged { TAGGED | (members.len() as u64) << 8 } else { members.len() as u64 });
    for (server, tag, numbers) in members {
        bytes.put_slice(server);
        if tagged {
            bytes.put_u8((tag.len() as u8) << 1);
            bytes.put_slice(tag);
        }
        bytes.put_u64_le(numbers.iter().count() as u64);
        for range in numbers.iter() {
            bytes.put_u64_le(range.start);
            bytes.put_u64_le(range.end);
        }
    }
    bytes
}

pub fn decode_gtid_list(bytes: &[u8]) -> Result<Gtids> {
    let mut reader = Reader(bytes);
    // The top four bits are flags.
    let count = reader.uint(4)? & 0x0FFF_FFFF;
    let mut id = || {
        let series = Series::MariaDb { domain: reader.uint(4)? as u32, server: reader.uint(4)? as u32 };
        Ok(TxnId { series, number: reader.uint(8)? })
    };
    (0..count).map(|_| id()).collect::<Result<_>>().map(Gtids::MariaDb)
}
