//! The edits that `binlog_row_value_options=PARTIAL_JSON` logs in the place of a document.

use super::damaged;
use crate::change::little_endian;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Diff<'a> {
    /// In MySQL's path syntax.
    pub path: &'a str,
    pub operation: Operation<'a>,
}

/// Each value is a document in binary JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation<'a> {
    Replace(&'a [u8]),
    /// Adds a member to an object, or an item to an array ahead of the one that the path names.
    Insert(&'a [u8]),
    Remove,
}

/// Reads a list of edits, which apply in order. It ends after an error.
pub fn diffs(mut list: &[u8]) -> impl Iterator<Item = Result<Diff<'_>>> {
    std::iter::from_fn(move || {
        let operation = *list.split_off_first()?;
        Some(read(operation, &mut list).ok_or_else(|| {
            list = &[];
            damaged()
        }))
    })
}

fn read<'a>(operation: u8, list: &mut &'a [u8]) -> Option<Diff<'a>> {
    let path = str::from_utf8(sized(list)?).ok().filter(|path| path.starts_with('$'))?;
    let operation = match operation {
        0 => Operation::Replace(sized(list)?),
        1 => Operation::Insert(sized(list)?),
        2 => Operation::Remove,
        _ => return None,
    };
    Some(Diff { path, operation })
}

/// Bytes that follow their length, which is in the protocol's packed form.
fn sized<'a>(list: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match *list.split_off_first()? {
        length @ ..=250 => length.into(),
        252 => little_endian(list.split_off(..2)?)?,
        253 => little_endian(list.split_off(..3)?)?,
        254 => little_endian(list.split_off(..8)?)?,
        _ => return None,
    };
    list.split_off(..length.try_into().ok()?)
}
