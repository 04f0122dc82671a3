//! Has each server sum up its own rows, where they reach the target as they are.
//!
//! A row is spelled so that no two differ without their spellings differing, and hashed with SHA-256. CRC32 alone is
//! linear, so rows that swap values could cancel, and so could equal rows under XOR. Here it only turns the hash into
//! a number to add. The salt is new for each table, so the one miss in four billion does not repeat.

use super::Pair;
use crate::change::{ColumnType, ServerKind, Table};
use crate::copy::{KeyColumn, types_of};
use crate::mysql::{quote_name, quote_table};

pub struct Checksums {
    /// What to select for the count and the sum.
    pub source: String,
    pub target: String,
}

impl Checksums {
    /// `None` if the rows have to be compared on the host.
    pub fn of(pair: &Pair, server: ServerKind) -> Option<Self> {
        let [feed] = &pair.feeds[..] else { return None };
        let carriers: Vec<usize> = (0..pair.fields.len()).map(|field| feed.carrier(field)).collect::<Option<_>>()?;
        let (ours, theirs) = (&feed.layout, &pair.target);
        // A range must hold the same rows on both sides, and its bounds must be values that the target may see.
        let is_alike =
            |(ours, theirs): (&KeyColumn, &KeyColumn)| ours.kind == theirs.kind && ours.collation == theirs.collation;
        let shares_ranges = ours.key.iter().zip(&theirs.key).all(is_alike)
            && theirs.key_columns.iter().map(|&field| carriers.get(field)).eq(ours.key_columns.iter().map(Some));
        let is_plain = !feed.route.filtered && !pair.shared && pair.fields.iter().all(|field| field.exact);
        let salt = fastrand::u32(..);
        (is_plain && shares_ranges).then(|| Self {
            source: select(pair, &ours.table, carriers.iter().copied(), server, salt, 0),
            target: select(pair, &theirs.table, 0..pair.fields.len(), server, salt, 1),
        })
    }
}

/// A row that is too long for the server to spell counts as `otherwise`, which differs between the sides.
fn select(
    pair: &Pair,
    table: &Table,
    columns: impl Iterator<Item = usize>,
    server: ServerKind,
    salt: u32,
    otherwise: u8,
) -> String {
    // Nothing in `terse` has a comma, and it gives the length of each string but the last.
    let (mut terse, mut strings) = (Vec::new(), Vec::new());
    for (field, column) in pair.fields.iter().zip(columns) {
        let name = format!("{}.{}", quote_table(&table.name), quote_name(&table.columns[column].name));
        terse.extend(field.detail.nullable.then(|| format!("ISNULL({name})")));
        match field.column.kind {
            // A FLOAT prints with six digits, and `+ 0` would lose the sign of a zero.
            ColumnType::Float | ColumnType::Double => terse.push(format!("{name} * 1e0")),
            ColumnType::Enum { .. } | ColumnType::Set { .. } | ColumnType::Bit { .. } => {
                terse.push(format!("CAST({name} AS UNSIGNED)"));
            }
            ColumnType::Json => {
                terse.extend([format!("SHA2({name}, 256)"), format!("SHA2({}, 256)", types_of(&name, server))])
            }
            ColumnType::Text { .. } | ColumnType::Binary if field.detail.length.is_some_and(|most| most < 1 << 16) => {
                strings.push(name);
            }
            ColumnType::Text { .. } | ColumnType::Binary | ColumnType::Geometry | ColumnType::Vector => {
                terse.push(format!("SHA2({name}, 256)"));
            }
            _ => terse.push(name),
        }
    }
    terse.extend(strings.iter().rev().skip(1).map(|name| format!("LENGTH({name})")));
    terse.extend(strings.iter().map(|name| format!("CAST({name} AS BINARY)")));
    let row = format!("CONCAT_WS(',', '{salt:x}', {})", terse.join(", "));
    format!("COUNT(*), CAST(SUM(IFNULL(CRC32(SHA2({row}, 256)), {otherwise})) AS CHAR)")
}
