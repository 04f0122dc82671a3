//! Values that were read with SQL, in the very bytes that the binlog has for them.

use mysql_async::Value as Sent;

use crate::change::{ColumnDetail, ColumnType, Date, DateTime, Decimal, Encoding, Fit, Time, fraction_size};

/// Appends a value that is not NULL or JSON. `None` if it is not of that type.
pub fn value(sent: &Sent, kind: &ColumnType, detail: &ColumnDetail, out: &mut Vec<u8>) -> Option<Encoding> {
    let mut put = |bytes: &[u8], encoding| {
        out.extend_from_slice(bytes);
        Some(encoding)
    };
    let integer = || match *sent {
        Sent::Int(number) => Some(number.to_le_bytes()),
        Sent::UInt(number) => Some(number.to_le_bytes()),
        _ => None,
    };
    let moment = |fsp| {
        let Sent::Date(year, month, day, hour, minute, second, micros) = *sent else { return None };
        let time = Time { negative: false, hour: hour.into(), minute, second, micros, fsp };
        Some(DateTime { date: Date { year, month, day }, time })
    };
    match (kind, sent) {
        (&ColumnType::Int { bytes, unsigned }, _) => {
            put(integer()?.get(..bytes.into())?, if unsigned { Encoding::Unsigned } else { Encoding::Signed })
        }
        (ColumnType::Text { .. }, Sent::Bytes(bytes)) => put(bytes, Encoding::Text),
        (ColumnType::Float, Sent::Float(number)) => put(&number.to_le_bytes(), Encoding::Float),
        (ColumnType::Double, Sent::Double(number)) => put(&number.to_le_bytes(), Encoding::Double),
        (&ColumnType::Decimal { precision, scale }, Sent::Bytes(text)) => decimal(text, precision, scale, out),
        (ColumnType::Bit { .. }, Sent::Bytes(bytes)) => put(bytes, Encoding::Bit),
        (ColumnType::Year, &Sent::Int(year)) => put(&[(year - 1900).max(0) as u8], Encoding::Year),
        (ColumnType::Date, &Sent::Date(year, month, day, ..)) => {
            let field = u32::from(year) << 9 | u32::from(month) << 5 | u32::from(day);
            put(&field.to_le_bytes()[..3], Encoding::Date)
        }
        (&ColumnType::Time { fsp }, &Sent::Time(negative, days, hours, minute, second, micros)) => {
            let hour = (days * 24 + u32::from(hours)) as u16;
            Some(time(Time { negative, hour, minute, second, micros, fsp }, out))
        }
        (&ColumnType::DateTime { fsp }, _) => Some(date_time(moment(fsp)?, out)),
        (&ColumnType::Timestamp { fsp }, _) => timestamp(moment(fsp)?, out),
        (ColumnType::Enum { labels }, _) => put(&integer()?[..if labels.len() < 256 { 1 } else { 2 }], Encoding::Enum),
        (ColumnType::Set { labels }, _) => {
            put(&integer()?[..if labels.len() > 32 { 8 } else { labels.len().div_ceil(8) }], Encoding::Set)
        }
        (ColumnType::Binary | ColumnType::Packed { .. }, Sent::Bytes(bytes))
            if matches!(detail.fit, Fit::Bytes(_)) || *kind != ColumnType::Binary =>
        {
            let kept = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            put(&bytes[..kept], Encoding::Binary { width: bytes.len() as u8 })
        }
        (ColumnType::Binary | ColumnType::Geometry | ColumnType::Vector, Sent::Bytes(bytes)) => {
            put(bytes, Encoding::Binary { width: 0 })
        }
        _ => None,
    }
}

fn clock(time: Time) -> u64 {
    u64::from(time.hour) << 12 | u64::from(time.minute) << 6 | u64::from(time.second)
}

fn with_fraction(whole: u64, time: Time) -> u64 {
    let size = fraction_size(time.fsp);
    whole << (8 * size) | (u64::from(time.micros) / 100u64.pow(3 - size as u32))
}

fn put_field(field: u64, whole_size: usize, fsp: u8, out: &mut Vec<u8>) {
    out.extend_from_slice(&field.to_be_bytes()[8 - whole_size - fraction_size(fsp)..]);
}

pub fn time(time: Time, out: &mut Vec<u8>) -> Encoding {
    let (zero, size) = (1 << (8 * (3 + fraction_size(time.fsp)) - 1), with_fraction(clock(time), time));
    put_field(if time.negative { zero - size } else { zero + size }, 3, time.fsp, out);
    Encoding::Time { fsp: time.fsp }
}

pub fn date_time(DateTime { date, time }: DateTime, out: &mut Vec<u8>) -> Encoding {
    let months = u64::from(date.year) * 13 + u64::from(date.month);
    let whole = 1 << 39 | months << 22 | u64::from(date.day) << 17 | clock(time);
    put_field(with_fraction(whole, time), 5, time.fsp, out);
    Encoding::DateTime { fsp: time.fsp }
}

pub fn timestamp(DateTime { date, time }: DateTime, out: &mut Vec<u8>) -> Option<Encoding> {
    let mut seconds = u64::from(time.hour) * 3600 + u64::from(time.minute) * 60 + u64::from(time.second);
    if date.year > 0 {
        let day = jiff::civil::Date::new(date.year as i16, date.month as i8, date.day as i8).ok()?;
        seconds += u64::try_from(day.duration_since(jiff::civil::date(1970, 1, 1)).as_secs()).ok()?;
    }
    put_field(with_fraction(seconds, time), 4, time.fsp, out);
    Some(Encoding::Timestamp { fsp: time.fsp })
}

/// `text` is as the server prints it, with all `scale` digits of its fraction.
pub fn decimal(text: &[u8], precision: u8, scale: u8, out: &mut Vec<u8>) -> Option<Encoding> {
    let (whole, fraction) = (usize::from(precision.checked_sub(scale)?), usize::from(scale));
    let mut digits = [0; 96];
    let mut given = text.iter().rev().filter(|byte| byte.is_ascii_digit()).map(|digit| digit - b'0');
    let digits = digits.get_mut(..whole + fraction)?;
    digits.iter_mut().rev().zip(&mut given).for_each(|(place, digit)| *place = digit);
    given.all(|digit| digit == 0).then_some(())?;

    let (start, invert) = (out.len(), if text.starts_with(b"-") { 0xFF } else { 0 });
    let (whole, fraction) = digits.split_at(whole);
    for group in whole.rchunks(9).rev().chain(fraction.chunks(9)) {
        let number = group.iter().fold(0, |number, &digit| number * 10 + u32::from(digit));
        let size = Decimal::size(group.len() as u8, 0)?;
        out.extend(number.to_be_bytes()[4 - size..].iter().map(|byte| byte ^ invert));
    }
    *out.get_mut(start)? ^= 0x80;
    Some(Encoding::Decimal { precision, scale })
}
