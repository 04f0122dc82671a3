//! Values for a target column of another type.
//!
//! A strict server refuses what is too long or too large, but it rounds numbers and times, reads `'2'` as the second
//! member of an ENUM, and takes 5 for the year 2005, all without an error. Those are refused here.

use std::borrow::Cow;

use super::{BoundColumn, Charset, ColumnType, Encoded, Encoding, Fit, Number, Time, Value};
use crate::error::{Error, Result};

/// A value in a form that the target's column takes unchanged, or refuses with an error.
#[derive(Debug, PartialEq)]
pub enum Converted<'a> {
    Value(Value<'a>),
    Number(Number),
    Text(Cow<'a, str>),
}

impl ColumnType {
    pub fn is_number(&self) -> bool {
        use ColumnType::{Bit, Decimal, Double, Float, Int, Year};
        matches!(self, Int { .. } | Decimal { .. } | Float | Double | Bit { .. } | Year)
    }

    fn has_date(&self) -> bool {
        matches!(self, Self::Date | Self::DateTime { .. } | Self::Timestamp { .. })
    }

    /// Whether its values mean anything in a column of the type `target`. Each may still be refused.
    pub fn converts_to(&self, target: &Self) -> bool {
        use ColumnType::{Binary, Bit, Geometry, Packed, Text, Vector};
        match (self, target) {
            (Text { .. }, other) => !matches!(other, Bit { .. } | Geometry | Vector | Packed { .. }),
            (other, Text { .. }) => !matches!(other, Binary | Geometry | Vector | Packed { .. }),
            _ => {
                (self.is_number() && target.is_number())
                    || (self.has_date() && target.has_date())
                    || std::mem::discriminant(self) == std::mem::discriminant(target)
            }
        }
    }
}

impl BoundColumn {
    /// `source` is the type that the cell comes from.
    pub fn convert<'a>(&self, source: &'a ColumnType, cell: Encoded<'a>) -> Result<Converted<'a>> {
        let value = cell.decode()?;
        if !self.converted {
            return Ok(Converted::Value(value));
        }
        self.fitted(source, cell.encoding, value).ok_or_else(|| {
            Error::data(format!("the target's {} cannot hold a value exactly", self.detail.declared))
                .help("give the column the source's type on the target, or convert the value in a plugin")
        })
    }

    fn fitted<'a>(&self, source: &'a ColumnType, encoding: Encoding, value: Value<'a>) -> Option<Converted<'a>> {
        use ColumnType::{Date, DateTime, Double, Enum, Float, Int, Set, Text, Timestamp};
        let (target, text) = (&self.column.kind, || text_of(source, encoding, value));
        let as_it_is = match (target, value) {
            (Int { .. }, Value::Int(_) | Value::UInt(_)) | (Double, Value::Double(_)) => true,
            (Float, Value::Double(number)) if f64::from(number as f32) == number => true,
            (Int { .. }, Value::Double(number)) if number.fract() == 0.0 => {
                return Number::parse(&format!("{number:.0}")).map(Converted::Number);
            }
            _ if target.is_number() => return self.number(Number::parse(text()?.trim())?),
            (Text { .. }, Value::Double(_) | Value::Decimal(_)) => return text().map(Converted::Text),
            (Date, Value::DateTime(moment)) => {
                let midnight = Time { fsp: moment.time.fsp, ..Time::default() };
                return (moment.time == midnight).then_some(Converted::Value(Value::Date(moment.date)));
            }
            (DateTime { fsp } | Timestamp { fsp }, Value::DateTime(moment)) => keeps_fraction(moment.time, *fsp),
            (ColumnType::Time { fsp }, Value::Time(time)) => keeps_fraction(time, *fsp),
            (Date | DateTime { .. } | Timestamp { .. }, Value::Date(_)) => true,
            (Date | DateTime { .. } | Timestamp { .. } | ColumnType::Time { .. }, _) => keeps_digits(&text()?, target),
            (Enum { .. } | Set { .. }, Value::Text(_) | Value::Utf8(_)) => has_members(&text()?, target),
            // The server refuses a label that it lacks, unless it can read that as a number.
            (Enum { .. } | Set { .. }, Value::Enum(_) | Value::Set(_)) if self.by_label => {
                text().is_none_or(|text| text.trim().parse::<i128>().is_err() || has_members(&text, target))
            }
            _ => true,
        };
        as_it_is.then_some(Converted::Value(value))
    }

    fn number(&self, number: Number) -> Option<Converted<'static>> {
        let places = match (&self.column.kind, self.detail.fit) {
            (ColumnType::Decimal { scale, .. }, _) => usize::from(*scale),
            (_, Fit::Places(places) | Fit::FloatPlaces(places)) => places as usize,
            (ColumnType::Float | ColumnType::Double, _) => usize::MAX,
            _ => 0,
        };
        if number.places() > places {
            return None;
        }
        // A binary fraction holds a decimal one if it prints as that.
        let prints_alike = |nearest: f64, printed: String| {
            let forms =
                [printed, format!("{nearest:.*}", number.places().max(1) * usize::from(nearest.fract() != 0.0))];
            let alike = forms.iter().any(|form| Number::parse(form).as_ref() == Some(&number));
            alike.then_some(Converted::Value(Value::Double(nearest)))
        };
        let text = number.to_string();
        match self.column.kind {
            ColumnType::Float => text.parse().ok().and_then(|near: f32| prints_alike(near.into(), near.to_string())),
            ColumnType::Double => text.parse().ok().and_then(|near: f64| prints_alike(near, near.to_string())),
            ColumnType::Year => matches!(text.parse(), Ok(0 | 1901..=2155)).then_some(Converted::Number(number)),
            ColumnType::Bit { .. } => text.parse().ok().map(|bits| Converted::Value(Value::UInt(bits))),
            _ => number.is_a_decimal().then_some(Converted::Number(number)),
        }
    }
}

fn text_of<'a>(source: &'a ColumnType, encoding: Encoding, value: Value<'a>) -> Option<Cow<'a, str>> {
    Some(Cow::Owned(match (value, source) {
        (Value::Text(bytes), ColumnType::Text { charset }) => {
            let mut text = Vec::new();
            Charset::named(charset)?.append_utf8(bytes, &mut text)?;
            String::from_utf8(text).ok()?
        }
        (Value::Text(bytes) | Value::Utf8(bytes) | Value::Binary { bytes, zeros: 0 }, _) => {
            return str::from_utf8(bytes).ok().map(Cow::Borrowed);
        }
        (Value::Enum(_) | Value::Set(_), _) => return source.member_text(value).ok(),
        (Value::Int(number), _) => number.to_string(),
        (Value::UInt(number), _) => number.to_string(),
        (Value::Double(number), _) => {
            let is_plain = number == 0.0 || (1e-15..1e15).contains(&number.abs());
            match (encoding == Encoding::Float, is_plain) {
                (true, true) => (number as f32).to_string(),
                (true, false) => format!("{:e}", number as f32),
                (false, true) => number.to_string(),
                (false, false) => format!("{number:e}"),
            }
        }
        (Value::Decimal(number), _) => number.to_string(),
        (Value::Date(_) | Value::Time(_) | Value::DateTime(_) | Value::Binary { .. } | Value::Json(_), _) => {
            return None;
        }
    }))
}

fn keeps_fraction(time: Time, fsp: u8) -> bool {
    time.micros.is_multiple_of(10u32.pow(6 - u32::from(fsp.min(6))))
}

/// Whether a column of dates or times would drop nothing but zeros from the text. The server judges the rest.
fn keeps_digits(text: &str, target: &ColumnType) -> bool {
    let (text, is_digit) = (text.trim(), |c: char| c.is_ascii_digit());
    let zeros_past = |digits: &str, kept: usize| digits.bytes().skip(kept).all(|digit| digit == b'0');
    let groups: Vec<&str> = text.split(|c| !is_digit(c)).filter(|group| !group.is_empty()).collect();
    let fraction = (text.rsplit_once('.'))
        .filter(|(whole, _)| whole.contains([':', ' ']) || !whole.contains('.'))
        .map_or("", |(_, rest)| rest.split(|c| !is_digit(c)).next().unwrap_or_default());
    // Digits alone are read as `YYMMDDhhmmss`, with a longer year if there are 8, or 14 and more.
    let first = groups.first().map_or(0, |group| group.len());
    match target {
        ColumnType::Date if first > 4 => zeros_past(&groups.concat(), if first == 8 || first >= 14 { 8 } else { 6 }),
        ColumnType::Date => groups.iter().skip(3).all(|group| zeros_past(group, 0)),
        ColumnType::Time { fsp } => {
            let has_date = first > 7 || text.trim_start_matches('-').contains(['-', '/']);
            !has_date && zeros_past(fraction, usize::from(*fsp))
        }
        ColumnType::DateTime { fsp } | ColumnType::Timestamp { fsp } => zeros_past(fraction, usize::from(*fsp)),
        _ => true,
    }
}

fn has_members(text: &str, target: &ColumnType) -> bool {
    let is_label = |text: &str| target.labels().into_iter().flatten().any(|label| ColumnType::same_label(label, text));
    text.is_empty() || if let ColumnType::Set { .. } = target { text.split(',').all(is_label) } else { is_label(text) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::{Column, ColumnDetail};

    fn converted(kind: &ColumnType, encoding: Encoding, bytes: &[u8]) -> Option<String> {
        let column = Column::new("c", kind.clone());
        let target = BoundColumn { column, detail: ColumnDetail::default(), by_label: false, converted: true };
        Some(match target.convert(&ColumnType::Binary, Encoded { encoding, bytes }).ok()? {
            Converted::Number(number) => number.to_string(),
            Converted::Text(text) => text.into(),
            Converted::Value(value) => text_of(kind, Encoding::Double, value).unwrap().into(),
        })
    }

    #[test]
    fn text_is_refused_where_the_server_would_alter_it_in_silence() {
        use ColumnType::*;
        let labels = vec!["a".to_owned(), "7".to_owned()];
        let cases: [(ColumnType, &[&str], &[&str]); 11] = [
            (Int { bytes: 4, unsigned: false }, &["-12", "+3.00", "1e3", " 5"], &["1.5", "", "1x", "1e-1", "1e99"]),
            (Decimal { precision: 9, scale: 2 }, &["1.25", "1.2500", ".5"], &["1.251", "1e-3"]),
            (Float, &["0.1", "16777216", "4294967296"], &["16777217", "0.123456789", "1e39"]),
            (Double, &["0.1", "1e300", "9223372036854775808"], &["9007199254740993", "1e-400"]),
            (Year, &["0", "1999"], &["5", "99", "2156"]),
            (Bit { bits: 64 }, &["5"], &["-1"]),
            (Date, &["2024-01-31", "2024-01-31 00:00:00.0", "20240131"], &["2024-01-31T00:01", "20240131000001"]),
            (DateTime { fsp: 1 }, &["2024.01.31", "2024-01-31 09:00:00.500+02:00"], &["2024-01-31 09:00:00.55"]),
            (Time { fsp: 0 }, &["-100:00:00", "09:00:00.000"], &["09:00:00.1", "2024-01-31 09:00:00"]),
            (Enum { labels: labels.clone() }, &["a", "7"], &["1", "A", "a,7"]),
            (Set { labels }, &["", "7,a"], &["3", "a,b"]),
        ];
        for (kind, fitting, unfit) in cases {
            let fits = |text: &&str| converted(&kind, Encoding::Utf8, text.as_bytes()).is_some();
            assert_eq!(fitting.iter().chain(unfit).copied().filter(fits).collect::<Vec<_>>(), fitting, "{kind}");
        }
    }

    #[test]
    fn binary_fractions_arrive_as_they_print() {
        let text = ColumnType::Text { charset: "latin1".into() };
        let decimal = ColumnType::Decimal { precision: 5, scale: 1 };
        for kind in [&text, &decimal] {
            assert_eq!(converted(kind, Encoding::Float, &1.1f32.to_le_bytes()).unwrap(), "1.1");
        }
        assert_eq!(converted(&text, Encoding::Double, &1e20f64.to_le_bytes()).unwrap(), "1e20");
        assert_eq!(converted(&decimal, Encoding::Double, &(0.1f64 + 0.2).to_le_bytes()), None);
        let huge =
            converted(&ColumnType::Int { bytes: 8, unsigned: true }, Encoding::Double, &2f64.powi(63).to_le_bytes());
        assert_eq!(huge.unwrap(), "9223372036854775808");
    }
}
