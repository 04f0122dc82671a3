//! Doubles as decimal digits.

use std::fmt;

/// The fewest digits that read back as a finite double: its magnitude is `significand` × 10^`exponent`.
#[derive(Clone, Copy)]
pub struct Digits {
    pub negative: bool,
    pub significand: u64,
    pub exponent: i32,
}

impl Digits {
    pub fn of(double: f64) -> Self {
        let mut buffer = ryu::Buffer::new();
        let text = buffer.format_finite(double.abs());
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let fraction = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let digits = mantissa.bytes().filter(u8::is_ascii_digit);
        let mut significand = digits.fold(0, |number, digit| number * 10 + u64::from(digit - b'0'));
        let mut exponent = if significand == 0 { 0 } else { exponent.parse().unwrap_or(0) - fraction as i32 };
        while significand != 0 && significand % 10 == 0 {
            significand /= 10;
            exponent += 1;
        }
        Self { negative: double.is_sign_negative(), significand, exponent }
    }

    /// As MySQL prints a double in JSON: with a point or an exponent, so that it reads back as a double.
    pub(super) fn print(self, out: &mut String) {
        /// The most places between the point and the first digit that are spelled out.
        const PLACES: i32 = 15;
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.significand);
        let point = digits.len() as i32 + self.exponent;
        let zeros = |count: i32| &"000000000000000"[..count as usize];
        if self.negative {
            out.push('-');
        }
        if point <= -PLACES || (point > PLACES && self.exponent >= 0) {
            let (first, rest) = digits.split_at(1);
            out.extend([
                first,
                if rest.is_empty() { "" } else { "." },
                rest,
                "e",
                itoa::Buffer::new().format(point - 1),
            ]);
        } else if point <= 0 {
            out.extend(["0.", zeros(-point), digits]);
        } else if self.exponent >= 0 {
            out.extend([digits, zeros(self.exponent), ".0"]);
        } else {
            let (whole, fraction) = digits.split_at(point as usize);
            out.extend([whole, ".", fraction]);
        }
    }
}

/// As `-125e-2`, which is a double both in JSON and in SQL.
impl fmt::Display for Digits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}e{}", if self.negative { "-" } else { "" }, self.significand, self.exponent)
    }
}
