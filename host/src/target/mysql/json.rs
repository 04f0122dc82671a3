//! SQL that rebuilds a JSON value exactly.
//!
//! Text is the quickest for the server to read, but it has no decimals, dates or bytes, it does not say whether an
//! integer is signed, and the server's parser rounds some doubles wrongly. So a value goes as text only if it holds
//! nothing that text could alter, and the containers around all else are built from typed SQL values.
//!
//! The session must have utf8mb4, UTC and `ALLOW_INVALID_DATES`, and allow zero dates.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::Write as _;

use super::sql::write_quoted;
use crate::change::json::{self, Container, Diff, Digits, Document, Node, Operation, Scalar};
use crate::change::{DateTime, Decimal, Time, big_endian};
use crate::error::Result;

/// The server's parser gives up at some hundreds of nested calls.
const MAX_NESTED_CALLS: usize = 100;

/// Writing to memory cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{ let _ = write!($out, $($format)*); }};
}

/// Appends an expression of type JSON.
pub fn write_document(out: &mut Vec<u8>, binary: &[u8]) -> Result<()> {
    let document = Document::new(binary);
    let mut writer = Writer { out, text: String::with_capacity(binary.len()), typed: HashSet::new() };
    if writer.try_text(document.root()?)? {
        return Ok(());
    }
    writer.mark_typed(document.root()?)?;
    match document.root()? {
        Node::Container(container) => writer.container(container)?,
        Node::Scalar(scalar) => {
            out.extend(b"CAST(");
            write_scalar(out, scalar);
            out.extend(b" AS JSON)");
        }
    }
    Ok(())
}

/// Appends an expression for the document `base` after the edits in `diff`.
pub fn write_diff(out: &mut Vec<u8>, base: &[u8], diff: &[u8]) -> Result<()> {
    let edits = json::diffs(diff).collect::<Result<Vec<_>>>()?;
    let calls: Vec<_> = edits.chunk_by(|a, b| function(a) == function(b)).collect();
    if calls.len() <= MAX_NESTED_CALLS {
        return write_calls(out, base, &calls);
    }
    // A recursive query is SQL's only loop. Each turn of it makes as many calls as can be nested.
    let turns = calls.len().div_ceil(MAX_NESTED_CALLS);
    out.extend(b"(WITH RECURSIVE lontra_edits(lontra_turn,lontra_json) AS (SELECT 0,CAST(");
    out.extend(base);
    out.extend(b" AS JSON) UNION ALL SELECT lontra_turn+1,CASE lontra_turn");
    for (turn, calls) in calls.chunks(MAX_NESTED_CALLS).enumerate() {
        put!(out, " WHEN {turn} THEN ");
        write_calls(out, b"lontra_json", calls)?;
    }
    put!(out, " END FROM lontra_edits WHERE lontra_turn<{turns})");
    put!(out, " SELECT lontra_json FROM lontra_edits WHERE lontra_turn={turns})");
    Ok(())
}

/// A condition that two stored documents are the same. `=` takes 1.50 for 1.5, and text takes a date for a string.
pub fn is_identical(one: &str, other: &str) -> String {
    let types = |document| {
        format!(
            "(SELECT SUM(CRC32(CONCAT(x.n,JSON_TYPE(x.v)))) FROM JSON_TABLE(JSON_EXTRACT({document},'$','$**[*]','$**.*'),\
             '$[*]' COLUMNS(n FOR ORDINALITY,v JSON PATH '$')) x)"
        )
    };
    format!("IF(CAST({one} AS BINARY)=CAST({other} AS BINARY),{}<=>{},FALSE)", types(one), types(other))
}

fn function(edit: &Diff) -> &'static str {
    match edit.operation {
        // A member's name that ends in a bracket is in quotes.
        Operation::Insert(_) if edit.path.ends_with(']') => "JSON_ARRAY_INSERT",
        Operation::Insert(_) | Operation::Replace(_) => "JSON_SET",
        Operation::Remove => "JSON_REMOVE",
    }
}

/// Each call takes a run of edits that share a function, which applies them from left to right.
fn write_calls(out: &mut Vec<u8>, base: &[u8], calls: &[&[Diff]]) -> Result<()> {
    for edits in calls.iter().rev() {
        put!(out, "{}(", function(&edits[0]));
    }
    out.extend(base);
    for edits in calls {
        for edit in *edits {
            out.push(b',');
            write_quoted(out, edit.path.as_bytes());
            if let Operation::Replace(value) | Operation::Insert(value) = edit.operation {
                out.push(b',');
                write_document(out, value)?;
            }
        }
        out.push(b')');
    }
    Ok(())
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    text: String,
    /// The containers that hold, at any depth, a scalar that text could alter.
    typed: HashSet<usize>,
}

impl Writer<'_> {
    /// Writes nothing, and returns false, if text could alter the value.
    fn try_text(&mut self, node: Node) -> Result<bool> {
        self.text.clear();
        let exact = json::print(node, &mut self.text, &print_if_exact)?;
        if exact {
            self.out.extend(b"CAST(");
            write_quoted(self.out, self.text.as_bytes());
            self.out.extend(b" AS JSON)");
        }
        Ok(exact)
    }

    /// Returns whether the value needs typed SQL.
    fn mark_typed(&mut self, node: Node) -> Result<bool> {
        let container = match node {
            Node::Scalar(scalar) => return Ok(!survives_text(scalar)),
            Node::Container(container) => container,
        };
        let mut typed = false;
        for index in 0..container.count {
            typed |= self.mark_typed(container.value(index)?)?;
        }
        if typed {
            self.typed.insert(container.id());
        }
        Ok(typed)
    }

    fn container(&mut self, container: Container) -> Result<()> {
        if !self.typed.contains(&container.id()) && self.try_text(Node::Container(container))? {
            return Ok(());
        }
        self.out.extend(if container.is_object { &b"JSON_OBJECT("[..] } else { b"JSON_ARRAY(" });
        for index in 0..container.count {
            if index > 0 {
                self.out.push(b',');
            }
            if container.is_object {
                write_quoted(self.out, container.key(index)?.as_bytes());
                self.out.push(b',');
            }
            match container.value(index)? {
                Node::Container(inner) => self.container(inner)?,
                Node::Scalar(scalar) => write_scalar(self.out, scalar),
            }
        }
        self.out.push(b')');
        Ok(())
    }
}

fn survives_text(scalar: Scalar) -> bool {
    match scalar {
        Scalar::Null | Scalar::Bool(_) | Scalar::String(_) => true,
        // The parser makes an integer unsigned exactly when it is past 32 bits.
        Scalar::Int(number) => number <= u32::MAX.into(),
        Scalar::UInt(number) => number > u32::MAX.into(),
        // The parser multiplies or divides the digits by a power of ten. Within these bounds both are exact doubles,
        // so the one operation rounds correctly.
        Scalar::Double(number) => {
            let digits = Digits::of(number);
            digits.significand < 1 << 53 && digits.exponent.abs() <= 22
        }
        _ => false,
    }
}

fn print_if_exact(scalar: Scalar, text: &mut String) -> bool {
    match scalar {
        _ if !survives_text(scalar) => return false,
        Scalar::Double(number) => put!(text, "{}", Digits::of(number)),
        _ => json::print_scalar(scalar, text),
    }
    true
}

/// Appends an argument that `JSON_ARRAY` turns into this scalar.
fn write_scalar(out: &mut Vec<u8>, scalar: Scalar) {
    match scalar {
        Scalar::Null => out.extend(b"NULL"),
        Scalar::Bool(value) => put!(out, "{value}"),
        Scalar::Int(number) => put!(out, "{number}"),
        Scalar::UInt(number) => put!(out, "CAST({number} AS UNSIGNED)"),
        Scalar::Double(number) => put!(out, "{}", Digits::of(number)),
        Scalar::String(text) => write_quoted(out, text.as_bytes()),
        Scalar::Decimal(number) => write_decimal(out, number),
        Scalar::Date(date) => put!(out, "DATE'{date}'"),
        Scalar::Time(time) => write_time(out, time),
        Scalar::Timestamp(time) if fits_timestamp(time) => {
            write_as(out, "TIMESTAMP(6)", format_args!("TIMESTAMP'{time}'"))
        }
        Scalar::DateTime(time) | Scalar::Timestamp(time) => put!(out, "TIMESTAMP'{time}'"),
        Scalar::Opaque { column_type, bytes } => write_opaque(out, column_type, bytes),
    }
}

/// A literal keeps up to 81 digits, where a cast keeps 65. Its point makes it a decimal.
fn write_decimal(out: &mut Vec<u8>, number: Decimal) {
    match number.scale {
        0 => put!(out, "{number}."),
        // A leading zero would take the place of the last nine digits.
        73.. => put!(out, "{}", number.to_string().replacen("0.", ".", 1)),
        _ => put!(out, "{number}"),
    }
}

/// Most servers take a time into JSON with each 32 hours counted as 24, so the SQL asks which kind this one is.
fn write_time(out: &mut Vec<u8>, time: Time) {
    if time.hour < 32 {
        return put!(out, "TIME'{time}'");
    }
    out.extend(b"IF(CAST(TIME'32:00:00' AS JSON)=CAST(TIME'24:00:00' AS JSON),");
    let days = (time.hour / 24).min(25);
    match time.hour - 24 * days {
        hours @ ..32 => put!(out, "TIME'{}'", Time { hour: 32 * days + hours, ..time }),
        // Such a server cannot hold this time, so the statement must fail.
        _ => put!(out, "(SELECT TIME'{time}' UNION ALL SELECT TIME'{time}')"),
    }
    put!(out, ",TIME'{time}')");
}

/// A timestamp near either end of its range, stored from another time zone, can lie outside the range in UTC.
fn fits_timestamp(DateTime { date, time }: DateTime) -> bool {
    let fields = (date.year, date.month, date.day, time.hour, time.minute, time.second);
    fields == (0, 0, 0, 0, 0, 0) || ((1970, 1, 1, 0, 0, 1)..=(2038, 1, 19, 3, 14, 7)).contains(&fields)
}

fn write_opaque(out: &mut Vec<u8>, column_type: u8, bytes: &[u8]) {
    let literal = format_args!("X'{}'", hex::encode(bytes));
    match (column_type, bytes.len(), big_endian(bytes)) {
        (16, length, Some(bits)) => write_as(out, &format!("BIT({})", 8 * length), format_args!("{bits}")),
        (249, ..=0xFF, _) => write_as(out, "TINYBLOB", literal),
        (252, ..=0xFFFF, _) => write_as(out, "BLOB", literal),
        (250, ..=0xFF_FFFF, _) => write_as(out, "MEDIUMBLOB", literal),
        (251, _, _) => write_as(out, "LONGBLOB", literal),
        (254, length @ ..=0xFF, _) => write_as(out, &format!("BINARY({length})"), literal),
        // A literal is a VARBINARY. No SQL makes the type numbers that remain, which only older servers stored.
        _ => put!(out, "{literal}"),
    }
}

/// Only a column has these types, and `JSON_TABLE` is the one way to a column without a table.
fn write_as(out: &mut Vec<u8>, column_type: &str, value: std::fmt::Arguments) {
    put!(
        out,
        "(SELECT CAST(v AS JSON) FROM JSON_TABLE(JSON_ARRAY({value}),'$[0]' COLUMNS(v {column_type} PATH '$')) t)"
    );
}

/// The differential test runs this SQL on a server.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::json::fixtures::FIXTURES;

    #[test]
    fn only_values_that_text_keeps_go_as_text() {
        let as_text = |binary: &[u8]| {
            let mut writer = Writer { out: &mut Vec::new(), text: String::new(), typed: HashSet::new() };
            writer.try_text(Document::new(binary).root().unwrap()).unwrap()
        };
        let plain: Vec<_> =
            FIXTURES.iter().filter(|fixture| as_text(&fixture.binary())).map(|fixture| fixture.name).collect();
        assert_eq!(plain, ["nesting and escapes"]);

        let exact = [Scalar::Int(i64::MIN), Scalar::Int(u32::MAX.into()), Scalar::UInt(1 << 32), Scalar::Double(1e22)];
        assert!(exact.into_iter().all(survives_text));
        let altered = [Scalar::Int(1 << 32), Scalar::UInt(1), Scalar::Double(1e23), Scalar::Double(0.1 + 0.2)];
        assert!(!altered.into_iter().any(survives_text));
    }

    #[test]
    fn a_damaged_document_is_refused_exactly_when_it_has_no_text() {
        for binary in FIXTURES.iter().flat_map(|fixture| fixture.damaged()) {
            let has_text = json::to_text(&binary, &mut String::new()).is_ok();
            assert_eq!(write_document(&mut Vec::new(), &binary).is_ok(), has_text, "{binary:02x?}");
        }
    }

    #[test]
    fn thousands_of_edits_stay_shallow() {
        let append_then_remove = b"\x01\x04$[9]\x02\x04\x00\x02\x04$[0]";
        let mut sql = Vec::new();
        write_diff(&mut sql, b"j", &append_then_remove.repeat(5000)).unwrap();
        let depths = sql.iter().scan(0, |depth, &byte| {
            *depth = *depth + usize::from(byte == b'(') - usize::from(byte == b')');
            Some(*depth)
        });
        assert!(depths.max().unwrap() <= MAX_NESTED_CALLS + 3);
    }
}
