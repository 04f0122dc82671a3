//! Reads text as a value of a plugin's type, and stores it in the form that the WIT promises.

use std::sync::LazyLock;

use regex::Regex;

use super::columns::store;
use crate::change::Row;
use crate::sandbox::wit::{Carried, ColumnType, DecimalType};

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:(-)|\+)?0*(\d+)(?:\.(\d*))?"));
static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01]))(?:[ T]((?:[01]\d|2[0-3])(?::[0-5]\d){2})(?:\.(\d*))?Z?)?")
});
static SPAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(-?)(\d{1,3})((?::[0-5]\d){2})(?:\.(\d*))?"));

fn pattern(whole: &str) -> Regex {
    Regex::new(&format!("(?-u)^{whole}$")).expect("the pattern is constant")
}

/// `None` if the type cannot hold it exactly.
pub fn store_literal(kind: &ColumnType, bytes: &[u8], image: &mut Row, column: usize) -> Option<()> {
    let (text, canonical);
    let value = if let ColumnType::Binary | ColumnType::Geometry | ColumnType::Vector | ColumnType::Other(_) = kind {
        Carried::Bytes(bytes)
    } else {
        text = str::from_utf8(bytes).ok()?;
        let below = |bits: u8| whole(text).filter(|number| (0..1 << bits).contains(number)).map(|number| number as u64);
        match *kind {
            ColumnType::SignedInt(bytes) => {
                let half = 1 << (8 * bytes - 1);
                Carried::Signed(whole(text).filter(|number| (-half..half).contains(number))? as i64)
            }
            ColumnType::UnsignedInt(bytes) => Carried::Unsigned(below(8 * bytes)?),
            ColumnType::Bit(bits) => Carried::Unsigned(below(bits)?),
            ColumnType::Year => Carried::Unsigned(below(16).filter(|year| matches!(year, 0 | 1901..=2155))?),
            ColumnType::Float | ColumnType::Double => Carried::Double(double(text)?),
            _ => {
                canonical = canonical_text(kind, text)?;
                Carried::Text(canonical.as_bytes())
            }
        }
    };
    store(value, image, column);
    Some(())
}

fn parts<'a, const N: usize>(pattern: &Regex, text: &'a str) -> Option<[&'a str; N]> {
    let found = pattern.captures(text)?;
    Some(std::array::from_fn(|nth| found.get(nth + 1).map_or("", |part| part.as_str())))
}

fn whole(text: &str) -> Option<i128> {
    let [sign, digits, fraction] = parts(&NUMBER, text)?;
    scaled(fraction, 0).and(format!("{sign}{digits}").parse().ok())
}

/// A 64-bit integer must not lose its last digits.
fn double(text: &str) -> Option<f64> {
    let double = text.parse::<f64>().ok().filter(|double| double.is_finite())?;
    let integer = text.parse::<i128>().ok().filter(|integer| integer.unsigned_abs() <= u64::MAX.into());
    (integer.is_none_or(|integer| double as i128 == integer) || double.to_string() == text).then_some(double)
}

/// With its dot, and exactly `scale` digits. Only zeros may be cut.
fn scaled(fraction: &str, scale: u8) -> Option<String> {
    let (digits, width) = (fraction.trim_end_matches('0'), usize::from(scale));
    (digits.len() <= width).then(|| if width == 0 { String::new() } else { format!(".{digits:0<width$}") })
}

fn canonical_text(kind: &ColumnType, text: &str) -> Option<String> {
    match kind {
        &ColumnType::Decimal(DecimalType { precision, scale }) => {
            let [sign, digits, fraction] = parts(&NUMBER, text)?;
            let fits = digits.trim_start_matches('0').len() <= usize::from(precision.saturating_sub(scale));
            fits.then_some(format!("{sign}{digits}{}", scaled(fraction, scale)?))
        }
        ColumnType::Date => {
            let [date, clock, fraction] = parts(&MOMENT, text)?;
            scaled(fraction, 0).filter(|_| matches!(clock, "" | "00:00:00")).map(|_| date.to_owned())
        }
        &ColumnType::Datetime(digits) | &ColumnType::Timestamp(digits) => {
            let [date, clock, fraction] = parts(&MOMENT, text)?;
            Some(format!("{date} {}{}", if clock.is_empty() { "00:00:00" } else { clock }, scaled(fraction, digits)?))
        }
        &ColumnType::Time(digits) => {
            let [sign, hours, rest, fraction] = parts(&SPAN, text)?;
            let hours = hours.parse::<u16>().ok().filter(|&hours| hours <= 838)?;
            Some(format!("{sign}{hours:02}{rest}{}", scaled(fraction, digits)?))
        }
        ColumnType::Enumeration(labels) => (text.is_empty() || labels.iter().any(|it| it == text)).then(|| text.into()),
        ColumnType::Set(labels) => {
            let given: Vec<_> = text.split(',').filter(|member| !member.is_empty()).collect();
            let held: Vec<_> = labels.iter().map(String::as_str).filter(|label| given.contains(label)).collect();
            given.iter().all(|member| held.contains(member)).then(|| held.join(","))
        }
        ColumnType::Json => serde_json::from_str::<serde::de::IgnoredAny>(text).ok().map(|_| text.into()),
        _ => Some(text.into()),
    }
}
