//! Checks each event's length and checksum, and opens compressed transactions.

use std::io::{self, BufRead, Cursor, Read, Seek};

use bytes::Bytes;

use super::reader::{Reader, damaged};
use super::{FORMAT_DESCRIPTION, HEADER_SIZE, RawEvent, TRANSACTION_PAYLOAD};
use crate::error::{Error, Result};
use crate::mysql::MAX_PACKET;

const CHECKSUM_SIZE: usize = 4;
const CRC32: u8 = 1;
const FLAGS_AT: usize = 17;
const FILE_IN_USE: u8 = 1;

pub struct Decoder {
    checksums: bool,
    payload: Option<Payload>,
}

/// A compressed transaction that is being read, one event at a time.
struct Payload {
    events: Box<dyn Read + Send>,
    /// The bytes that it still has to give.
    remaining: u64,
    end: u32,
}

/// The link asks for checksums, which holds until the first file says what it has.
impl Default for Decoder {
    fn default() -> Self {
        Self { checksums: true, payload: None }
    }
}

fn unreadable(error: io::Error) -> Error {
    damaged(&format!("a compressed transaction cannot be read ({error})"))
}

fn wrong_checksum() -> Error {
    damaged("an event does not match its checksum")
}

impl Decoder {
    /// Takes one whole event. A compressed transaction gives nothing here; its events come from [`Self::next_inner`].
    pub fn accept(&mut self, mut bytes: Bytes) -> Result<Option<RawEvent>> {
        let header = RawEvent::header(&bytes)?;
        if header.size != bytes.len() {
            return Err(damaged("an event is not as long as its header says"));
        }
        if header.kind == TRANSACTION_PAYLOAD {
            return self.accept_payload(Cursor::new(bytes)).map(|()| None);
        }
        if header.kind == FORMAT_DESCRIPTION {
            self.checksums = announces_checksums(&bytes)?;
        } else if self.checksums && !has_checksum(&bytes) {
            return Err(wrong_checksum());
        }
        if self.checksums {
            bytes.truncate(bytes.len() - CHECKSUM_SIZE);
        }
        Ok(Some(RawEvent { header, bytes }))
    }

    /// Takes one whole compressed transaction, and checks all of it before any of its events is used.
    pub fn accept_payload(&mut self, mut event: impl BufRead + Seek + Send + 'static) -> Result<()> {
        // The header and the fields after it are far shorter than this.
        let mut head = Vec::new();
        (&mut event).take(128).read_to_end(&mut head).map_err(unreadable)?;
        let header = RawEvent::header(&head)?;
        if self.checksums {
            event.rewind().map_err(unreadable)?;
            verify(&mut event, header.size.saturating_sub(CHECKSUM_SIZE))?;
        }
        let mut fields = Reader(&head[HEADER_SIZE..]);
        let (mut size, mut algorithm, mut inflated) = (0, 0, None);
        while let field @ 1.. = fields.packed()? {
            let mut value = Reader(fields.packed_bytes()?);
            match field {
                1 => size = value.packed()?,
                2 => algorithm = value.packed()?,
                3 => inflated = Some(value.packed()?),
                _ => {}
            }
        }
        event.seek(io::SeekFrom::Start((head.len() - fields.0.len()) as u64)).map_err(unreadable)?;
        let events: Box<dyn Read + Send> = match algorithm {
            0 => Box::new(io::BufReader::new(zstd::Decoder::with_buffer(event.take(size)).map_err(unreadable)?)),
            255 => Box::new(event.take(size)),
            _ => return Err(damaged("a transaction is compressed by an unknown method")),
        };
        self.payload = Some(Payload { events, remaining: inflated.unwrap_or(size), end: header.end });
        Ok(())
    }

    /// The next event of the compressed transaction in hand, if there is one.
    pub fn next_inner(&mut self) -> Result<Option<RawEvent>> {
        let Some(payload) = &mut self.payload else { return Ok(None) };
        let mut bytes = vec![0; HEADER_SIZE];
        payload.events.read_exact(&mut bytes).map_err(unreadable)?;
        let mut header = RawEvent::header(&bytes)?;
        let rest = payload
            .remaining
            .checked_sub(header.size as u64)
            .filter(|_| (HEADER_SIZE..=2 * MAX_PACKET).contains(&header.size));
        payload.remaining = rest.ok_or_else(|| damaged("an event does not fit its compressed transaction"))?;
        bytes.reserve(header.size.min(1 << 20));
        (&mut payload.events).take((header.size - HEADER_SIZE) as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() != header.size {
            return Err(damaged("a compressed transaction ends too early"));
        }
        header.end = payload.end;
        self.payload.take_if(|payload| payload.remaining == 0);
        Ok(Some(RawEvent { header, bytes: bytes.into() }))
    }
}

fn has_checksum(event: &[u8]) -> bool {
    let parts = event.split_last_chunk().filter(|(checked, _)| checked.len() >= HEADER_SIZE);
    parts.is_some_and(|(checked, sum)| crc32fast::hash(checked) == u32::from_le_bytes(*sum))
}

/// A file's first event says whether the others have checksums. Damage to that very byte must not switch them off.
fn announces_checksums(format: &[u8]) -> Result<bool> {
    let algorithm = format.len() - CHECKSUM_SIZE - 1;
    let mut as_checked = format.to_vec();
    as_checked[FLAGS_AT] &= !FILE_IN_USE;
    as_checked[algorithm] = CRC32;
    match (format[algorithm], has_checksum(&as_checked)) {
        (CRC32, true) => Ok(true),
        (0, false) => Ok(false),
        _ => Err(wrong_checksum()),
    }
}

fn verify(event: &mut impl BufRead, mut remaining: usize) -> Result<()> {
    let mut hasher = crc32fast::Hasher::new();
    while remaining > 0 {
        let buffered = event.fill_buf().map_err(unreadable)?;
        let count = buffered.len().min(remaining);
        if count == 0 {
            return Err(wrong_checksum());
        }
        hasher.update(&buffered[..count]);
        event.consume(count);
        remaining -= count;
    }
    let mut sum = [0; CHECKSUM_SIZE];
    event.read_exact(&mut sum).map_err(unreadable)?;
    if hasher.finalize() == u32::from_le_bytes(sum) { Ok(()) } else { Err(wrong_checksum()) }
}

/// Inflates the tail of one of MariaDB's compressed events.
pub fn inflate(mut reader: Reader<'_>) -> Result<Vec<u8>> {
    let length_size = usize::from(reader.byte()? & 7);
    let length = crate::change::big_endian(reader.take(length_size)?).filter(|&length| length <= MAX_PACKET as u64);
    let length = length.ok_or_else(|| damaged("a compressed event has an impossible length"))?;
    let mut inflated = Vec::new();
    flate2::read::ZlibDecoder::new(reader.0).take(length + 1).read_to_end(&mut inflated).map_err(unreadable)?;
    if inflated.len() as u64 == length { Ok(inflated) } else { Err(damaged("a compressed event has the wrong length")) }
}
