//! An exact decimal number, read from text.

use std::fmt;

/// Past the range of a DOUBLE, so that no column takes such a number.
const MAX_EXPONENT: u32 = 400;
const MAX_DECIMAL_DIGITS: usize = 65;

/// It has no leading or trailing zeros, so equal numbers compare equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    negative: bool,
    whole: String,
    fraction: String,
}

impl Number {
    /// Reads `-12.50` or `1e3`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent = exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_EXPONENT)?;
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|c| c.is_ascii_digit()) {
            return None;
        }
        let zeros = "0".repeat(exponent.unsigned_abs() as usize);
        let digits = [&zeros, whole, fraction, &zeros].concat();
        let (whole, fraction) = digits.split_at((zeros.len() + whole.len()).checked_add_signed(exponent as isize)?);
        let (whole, fraction) = (whole.trim_start_matches('0').to_owned(), fraction.trim_end_matches('0').to_owned());
        Some(Self { negative: mantissa.starts_with('-') && whole.len() + fraction.len() > 0, whole, fraction })
    }

    /// The digits that it needs after the point.
    pub fn places(&self) -> usize {
        self.fraction.len()
    }

    /// Whether a server reads it exactly.
    pub fn is_a_decimal(&self) -> bool {
        self.whole.len() + self.fraction.len() <= MAX_DECIMAL_DIGITS
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, point) = (if self.negative { "-" } else { "" }, if self.fraction.is_empty() { "" } else { "." });
        write!(f, "{sign}{:0>1}{point}{}", self.whole, self.fraction)
    }
}
