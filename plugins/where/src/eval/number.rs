//! Arithmetic, and text read as a number.

use lontra_plugin::Result;

use super::Datum;

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// DIV
    Quotient,
    Remainder,
    BitAnd,
    BitOr,
}

impl Arithmetic {
    /// Both are exact, or both are doubles. Division by zero gives NULL.
    pub fn apply(self, left: &Datum, right: &Datum) -> Result<Datum<'static>> {
        let divides = matches!(self, Self::Divide | Self::Quotient | Self::Remainder);
        if let (&Datum::Double(left), &Datum::Double(right)) = (left, right) {
            let result = match self {
                _ if divides && right == 0.0 => return Ok(Datum::Null),
                Self::Add => left + right,
                Self::Subtract => left - right,
                Self::Multiply => left * right,
                Self::Divide => left / right,
                Self::Remainder => left % right,
                Self::Quotient | Self::BitAnd | Self::BitOr => return Err("this operator takes no DOUBLE".into()),
            };
            return if result.is_finite() { Ok(Datum::Double(result)) } else { Err("a DOUBLE is out of range".into()) };
        }
        let (left, right) = (left.exact(), right.exact());
        let result = match self {
            _ if divides && right.is_zero() => return Ok(Datum::Null),
            Self::Add => left.plus(right),
            Self::Subtract => left.plus(right.negated()),
            Self::Multiply => left.times(right),
            Self::Divide => left.over(right),
            Self::Quotient => left.quotient(right),
            Self::Remainder => left.remainder(right),
            Self::BitAnd => Some((left.bits() & right.bits()).into()),
            Self::BitOr => Some((left.bits() | right.bits()).into()),
        };
        Ok(Datum::Exact(result.ok_or("a number needs more than 76 digits")?))
    }
}

/// The length of the digits, point and exponent with which the text starts.
pub fn numeric_prefix(text: &[u8]) -> usize {
    let digits_from = |start: usize| start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let whole = digits_from(0);
    let end = if text.get(whole) == Some(&b'.') { digits_from(whole + 1) } else { whole };
    match text[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits_from(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_from(end + 2),
        _ => end,
    }
}

/// As MySQL does: the number with which the text starts, or else zero.
pub fn text_to_double(text: &[u8]) -> f64 {
    let text = &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..];
    let sign = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    let number = str::from_utf8(&text[..sign + numeric_prefix(&text[sign..])]).unwrap_or_default();
    number.parse().map_or(0.0, |number: f64| number.clamp(f64::MIN, f64::MAX))
}
