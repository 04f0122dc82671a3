//! Spells a value as the target's column holds it, so that both sides give the same bytes for it. No I/O.

use std::io::Write;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::change::json::{self, Document, Scalar};
use crate::change::{Charset, Column, ColumnDetail, ColumnType, Converted, Fit, Number, Value};
use crate::error::{Error, Result, printable};

/// In place of a digest: the image does not say.
pub const UNKNOWN: u64 = 0;
/// In place of a digest: the column has changed, from or to a value that the image does not give.
pub const ANY: u64 = 1;

static MOMENTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T](\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?)?$",
        r"^(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:\.(\d*))?)?$",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is constant"))
});
static TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(-?\d+):(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?$").expect("the pattern is constant"));

/// A column of the target that is compared.
pub struct Field {
    pub column: Column,
    pub detail: ColumnDetail,
    /// Every source table gives it values of its own type, which need no converting.
    pub exact: bool,
    /// A plugin rewrites a source column's values on their way to it.
    pub masked: bool,
    /// A unique index other than the key depends on it.
    pub unique: bool,
    /// The source tells which types a JSON document holds.
    pub typed_json: bool,
}

impl Field {
    /// Replaces what `out` holds. `kind` is the type that the value comes from.
    pub fn spell(&self, kind: &ColumnType, value: Converted<'_>, out: &mut Vec<u8>) -> Result<()> {
        out.clear();
        match value {
            Converted::Number(number) => show(number, out),
            Converted::Text(text) => out.extend(text.as_bytes()),
            Converted::Value(value) => self.write(kind, value, out)?,
        }
        let is_ascii = |charset: &str| !self.exact || Charset::named(charset).is_some_and(|set| set.extends_ascii);
        match &self.column.kind {
            ColumnType::Text { charset } if self.detail.declared.starts_with("char(") && is_ascii(charset) => {
                trim(out, b' ');
            }
            ColumnType::Binary if matches!(self.detail.fit, Fit::Bytes(_)) => trim(out, 0),
            _ if self.exact => {}
            ColumnType::Set { .. } => {
                let mut members: Vec<&[u8]> = out.split(|&byte| byte == b',').collect();
                members.sort_unstable();
                members.dedup();
                *out = members.join(&b',');
            }
            ColumnType::Json => {
                if let Ok(mut document) = serde_json::from_slice::<serde_json::Value>(out) {
                    document.sort_all_objects();
                    *out = document.to_string().into_bytes();
                }
            }
            ColumnType::Date | ColumnType::DateTime { .. } | ColumnType::Timestamp { .. } => {
                let zoned = str::from_utf8(out).ok().and_then(|text| text.parse::<jiff::Timestamp>().ok());
                if let Some(moment) = zoned {
                    *out = moment.strftime("%F %T%.f").to_string().into_bytes();
                }
                *out = MOMENTS.iter().find_map(|form| plain_time(form, out)).ok_or_else(|| self.unusual())?;
            }
            ColumnType::Time { .. } => *out = plain_time(&TIME, out).ok_or_else(|| self.unusual())?,
            _ => {}
        }
        Ok(())
    }

    fn write(&self, kind: &ColumnType, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        let target = &self.column.kind;
        match value {
            Value::Enum(_) | Value::Set(_) if !self.exact => out.extend(kind.member_text(value)?.as_bytes()),
            Value::Int(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
            Value::UInt(number) | Value::Enum(number) | Value::Set(number) => {
                out.extend(itoa::Buffer::new().format(number).as_bytes());
            }
            Value::Double(number) => out.extend(ryu::Buffer::new().format(number).as_bytes()),
            Value::Decimal(number) if self.exact => show(number, out),
            Value::Decimal(number) => Number::parse(&number.to_string()).into_iter().for_each(|it| show(it, out)),
            Value::Date(date) => show(date, out),
            Value::Time(time) => show(time, out),
            Value::DateTime(moment) => show(moment, out),
            Value::Text(bytes) if !self.exact && *target != ColumnType::Binary => as_utf8(kind, bytes, out),
            Value::Text(bytes) | Value::Utf8(bytes) => out.extend(bytes),
            Value::Binary { bytes, zeros } => {
                as_utf8(target, bytes, out);
                out.resize(out.len() + zeros, 0);
            }
            Value::Json(binary) => {
                let (mut text, is_typed) = (String::new(), self.exact && self.typed_json);
                let scalar = |scalar: Scalar, text: &mut String| {
                    text.extend(is_typed.then(|| tag(scalar)));
                    json::print_scalar(scalar, text);
                    // MySQL 5.7 prints the double 4.0 as it does the integer.
                    if self.exact && !self.typed_json && text.ends_with(".0") {
                        text.truncate(text.len() - ".0".len());
                    }
                    true
                };
                json::print(Document::new(binary).root()?, &mut text, &scalar)?;
                out.extend(text.as_bytes());
            }
        }
        Ok(())
    }

    /// What [`Self::spell`] gave, for the operator.
    pub fn show(&self, spelled: &[u8]) -> String {
        let (kind, mut text) = (&self.column.kind, Vec::new());
        let number = || str::from_utf8(spelled).ok()?.parse().ok().filter(|_| self.exact);
        match kind {
            ColumnType::Binary | ColumnType::Packed { .. } => return format!("0x{}", hex::encode(spelled)),
            ColumnType::Enum { .. } if let Some(Ok(label)) = number().map(|it| kind.member_text(Value::Enum(it))) => {
                return label.into_owned();
            }
            _ if self.exact => as_utf8(kind, spelled, &mut text),
            _ => text.extend(spelled),
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    fn unusual(&self) -> Error {
        let name = printable(&self.column.name);
        Error::data(format!("column `{name}` gets a date or a time as text, in a form that only the server can read"))
            .help("write it as 2026-01-31 09:00:00")
    }
}

fn show(value: impl std::fmt::Display, out: &mut Vec<u8>) {
    write!(out, "{value}").expect("memory takes any write");
}

fn trim(out: &mut Vec<u8>, padding: u8) {
    out.truncate(out.iter().rposition(|&byte| byte != padding).map_or(0, |last| last + 1));
}

/// Bytes that are no text in the column's character set stay as they are. `out` must be empty.
fn as_utf8(kind: &ColumnType, bytes: &[u8], out: &mut Vec<u8>) {
    let charset = if let ColumnType::Text { charset } = kind { Charset::named(charset) } else { None };
    if charset.and_then(|charset| charset.append_utf8(bytes, out)).is_none() {
        bytes.clone_into(out);
    }
}

/// Tells apart the values that JSON's text prints alike.
fn tag(scalar: Scalar<'_>) -> &'static str {
    match scalar {
        Scalar::Decimal(_) => "d",
        Scalar::Date(_) | Scalar::Time(_) | Scalar::DateTime(_) | Scalar::Timestamp(_) => "t",
        Scalar::Opaque { .. } => "o",
        _ => "",
    }
}

/// Every part with two digits or more, and the fraction, which is the last, with no trailing zeros.
fn plain_time(form: &Regex, text: &[u8]) -> Option<Vec<u8>> {
    let found = form.captures(text.trim_ascii())?;
    let parts: Vec<&str> = found
        .iter()
        .skip(1)
        .map(|part| part.map_or(Ok(""), |it| str::from_utf8(it.as_bytes())))
        .collect::<Result<_, _>>()
        .ok()?;
    let (fraction, parts) = parts.split_last()?;
    let separators: &[&str] = if parts.len() == 3 { &["", ":", ":"] } else { &["", "-", "-", " ", ":", ":"] };
    let mut plain = Vec::new();
    for (part, separator) in parts.iter().zip(separators) {
        let (sign, digits) = part.split_at(usize::from(part.starts_with('-')));
        show(format_args!("{separator}{sign}{digits:0>2}"), &mut plain);
    }
    show(format_args!(".{fraction}").to_string().trim_end_matches('0').trim_end_matches('.'), &mut plain);
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(kind: &ColumnType, text: &str) -> Option<String> {
        let (column, detail) = (Column::new("c", kind.clone()), ColumnDetail::default());
        let field = Field { column, detail, exact: false, masked: false, unique: false, typed_json: true };
        let mut out = Vec::new();
        field.spell(kind, Converted::Text(text.into()), &mut out).ok().map(|()| String::from_utf8(out).unwrap())
    }

    #[test]
    fn text_that_the_server_reads_alike_is_spelled_alike() {
        let (moment, time) = (ColumnType::DateTime { fsp: 3 }, ColumnType::Time { fsp: 1 });
        let cases: [(&ColumnType, &[&str], &str); 5] = [
            (
                &moment,
                &["2024-1-5", "20240105", "2024-01-05 00:00:00.000", "2024-01-05T02:00:00+02:00"],
                "2024-01-05 00:00:00",
            ),
            (&moment, &["2024/01/05 9:30:00.50", "20240105093000.5"], "2024-01-05 09:30:00.5"),
            (&time, &["-1:05", "-01:05:00.0"], "-01:05:00"),
            (&ColumnType::Set { labels: Vec::new() }, &["b,a", "a,b,a"], "a,b"),
            (&ColumnType::Json, &[r#"{ "b": 1, "a": [] }"#], r#"{"a":[],"b":1}"#),
        ];
        for (kind, forms, plain) in cases {
            forms.iter().for_each(|form| assert_eq!(spelled(kind, form).as_deref(), Some(plain), "{form}"));
        }
        assert_eq!(spelled(&moment, "24@1@5"), None);
    }
}
