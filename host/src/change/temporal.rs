//! Dates and times. MySQL stores zero and impossible dates, so these are fields and not calendar types.
//! Each prints as MySQL does.

use std::fmt;

use super::{big_endian, little_endian};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Date {
    pub year: u16,
    pub month: u8,
    pub day: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Time {
    pub negative: bool,
    pub hour: u16,
    pub minute: u8,
    pub second: u8,
    pub micros: u32,
    /// The digits of the fraction that the column keeps.
    pub fsp: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DateTime {
    pub date: Date,
    pub time: Time,
}

/// The bytes that follow the whole seconds in a column with `fsp` digits of fraction.
pub fn fraction_size(fsp: u8) -> usize {
    usize::from(fsp).div_ceil(2)
}

/// Splits a big-endian field into its first `whole` bytes and its fraction in microseconds.
fn split_fraction(field: u64, len: usize, whole: usize, fsp: u8) -> Option<(u64, u64)> {
    let size = fraction_size(fsp);
    if fsp > 6 || len != whole + size {
        return None;
    }
    Some((field >> (8 * size), (field & ((1 << (8 * size)) - 1)) * 100u64.pow(3 - size as u32)))
}

impl Date {
    fn new(year: u64, month: u64, day: u64) -> Option<Self> {
        (year <= 9999 && month <= 12 && day <= 31).then_some(Self {
            year: year as u16,
            month: month as u8,
            day: day as u8,
        })
    }

    pub fn from_binlog(bytes: &[u8]) -> Option<Self> {
        let field = little_endian(bytes)?;
        Self::new(field >> 9, field >> 5 & 15, field & 31)
    }
}

impl Time {
    fn new(hour: u64, minute: u64, second: u64, micros: u64, fsp: u8) -> Option<Self> {
        (hour <= 838 && minute < 60 && second < 60 && micros < 1_000_000).then_some(Self {
            negative: false,
            hour: hour as u16,
            minute: minute as u8,
            second: second as u8,
            micros: micros as u32,
            fsp,
        })
    }

    /// `clock` has the hours above six bits each of minutes and seconds.
    pub fn from_bits(negative: bool, clock: u64, micros: u64, fsp: u8) -> Option<Self> {
        Some(Self { negative, ..Self::new(clock >> 12, clock >> 6 & 63, clock & 63, micros, fsp)? })
    }

    /// The whole field, fraction included, is one signed number stored with an offset.
    pub fn from_binlog(bytes: &[u8], fsp: u8) -> Option<Self> {
        let (field, zero) = (big_endian(bytes)?, 1u64 << (8 * bytes.len() - 1));
        let (clock, micros) = split_fraction(field.abs_diff(zero), bytes.len(), 3, fsp)?;
        Self::from_bits(field < zero, clock, micros, fsp)
    }

    pub fn from_old_binlog(bytes: &[u8]) -> Option<Self> {
        let signed = (little_endian(bytes)? << 40) as i64 >> 40;
        Some(Self { negative: signed < 0, ..Self::from_digits(signed.unsigned_abs())? })
    }

    fn from_digits(hhmmss: u64) -> Option<Self> {
        Self::new(hhmmss / 10_000, hhmmss / 100 % 100, hhmmss % 100, 0, 0)
    }
}

impl DateTime {
    fn new(date: Date, time: Time) -> Option<Self> {
        (time.hour < 24).then_some(Self { date, time })
    }

    /// `bits` has year × 13 + month, above five bits of day and seventeen of clock.
    pub fn from_bits(bits: u64, micros: u64, fsp: u8) -> Option<Self> {
        let months = bits >> 22;
        let date = Date::new(months / 13, months % 13, bits >> 17 & 31)?;
        Self::new(date, Time::from_bits(false, bits & 0x1_FFFF, micros, fsp)?)
    }

    pub fn from_binlog(bytes: &[u8], fsp: u8) -> Option<Self> {
        let (bits, micros) = split_fraction(big_endian(bytes)?, bytes.len(), 5, fsp)?;
        Self::from_bits(bits.checked_sub(1 << 39)?, micros, fsp)
    }

    pub fn from_old_binlog(bytes: &[u8]) -> Option<Self> {
        let digits = little_endian(bytes)?;
        let yyyymmdd = digits / 1_000_000;
        let date = Date::new(yyyymmdd / 10_000, yyyymmdd / 100 % 100, yyyymmdd % 100)?;
        Self::new(date, Time::from_digits(digits % 1_000_000)?)
    }

    pub fn from_timestamp(bytes: &[u8], fsp: u8) -> Option<Self> {
        let (seconds, micros) = split_fraction(big_endian(bytes)?, bytes.len(), 4, fsp)?;
        Self::from_unix(seconds, micros, fsp)
    }

    /// The epoch itself stands for the zero date.
    pub fn from_unix(seconds: u64, micros: u64, fsp: u8) -> Option<Self> {
        let time = Time::new(seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, micros, fsp)?;
        if seconds == 0 && micros == 0 {
            return Self::new(Date::default(), time);
        }
        let day = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(seconds.try_into().ok()?).ok()?);
        Self::new(Date::new(day.year() as u64, day.month() as u64, day.day() as u64)?, time)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.negative { "-" } else { "" };
        write!(f, "{sign}{:02}:{:02}:{:02}", self.hour, self.minute, self.second)?;
        match usize::from(self.fsp.min(6)) {
            0 => Ok(()),
            digits => write!(f, ".{:0digits$}", self.micros / 10u32.pow(6 - digits as u32)),
        }
    }
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.date, self.time)
    }
}
