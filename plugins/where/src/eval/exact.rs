//! Integers and decimals, exact to 76 digits. `None` is a result past that.

use std::cmp::Ordering;
use std::fmt;

use ethnum::I256;

/// MySQL's longest DECIMAL.
const MAX_DIGITS: usize = 65;
/// The default of `div_precision_increment`.
const DIVISION_DIGITS: u32 = 4;

/// `units` × 10^-`scale`. Equality is of the spelling: `order` compares values.
#[derive(Clone, Copy, PartialEq)]
pub struct Exact {
    units: I256,
    pub scale: u32,
}

impl<T: Into<i128>> From<T> for Exact {
    #[inline]
    fn from(integer: T) -> Self {
        Self { units: I256::new(integer.into()), scale: 0 }
    }
}

#[inline]
fn product(one: I256, other: I256) -> Option<I256> {
    match (i64::try_from(one), i64::try_from(other)) {
        (Ok(one), Ok(other)) => Some(I256::new(i128::from(one) * i128::from(other))),
        _ => one.checked_mul(other),
    }
}

#[inline(always)]
fn shifted(units: I256, digits: u32) -> Option<I256> {
    if digits == 0 { Some(units) } else { times_power_of_ten(units, digits) }
}

fn times_power_of_ten(units: I256, digits: u32) -> Option<I256> {
    match digits {
        1..=18 => product(units, 10i64.pow(digits).into()),
        _ if units == 0 => Some(units),
        _ => units.checked_mul(I256::new(10).checked_pow(digits)?),
    }
}

/// Of more digits than a machine word holds.
fn long_units(digits: &[u8]) -> Option<I256> {
    let mut digits = digits.iter().filter(|digit| digit.is_ascii_digit());
    digits.try_fold(I256::ZERO, |units, digit| shifted(units, 1)?.checked_add((digit - b'0').into()))
}

impl Exact {
    /// Reads digits with an optional `-` and an optional point.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        let (mut word, mut point) = (0i64, None);
        for (index, &digit) in digits.iter().enumerate() {
            match digit {
                b'0'..=b'9' => word = word.wrapping_mul(10).wrapping_add((digit - b'0').into()),
                b'.' if point.is_none() => point = Some(index),
                _ => return None,
            }
        }
        let units = if digits.len() <= 18 { word.into() } else { long_units(digits)? };
        let scale = point.map_or(0, |point| digits.len() - point - 1);
        (digits.len() > usize::from(point.is_some()) && scale <= MAX_DIGITS)
            .then(|| Self { units: if digits.len() < text.len() { -units } else { units }, scale: scale as u32 })
    }

    pub fn is_zero(self) -> bool {
        self.units == 0
    }

    pub fn sign(self) -> i128 {
        self.units.signum128()
    }

    #[inline(always)]
    pub fn order(self, other: Self) -> Ordering {
        if self.scale == other.scale { self.units.cmp(&other.units) } else { self.order_across_scales(other) }
    }

    fn order_across_scales(self, other: Self) -> Ordering {
        match self.aligned(other) {
            Some([one, other]) => one.cmp(&other),
            // The one that cannot take more digits is the further from zero.
            None if self.scale < other.scale => self.sign().cmp(&0),
            None => 0.cmp(&other.sign()),
        }
    }

    /// The units of both at the greater scale.
    #[inline(always)]
    fn aligned(self, other: Self) -> Option<[I256; 2]> {
        let scale = self.scale.max(other.scale);
        Some([shifted(self.units, scale - self.scale)?, shifted(other.units, scale - other.scale)?])
    }

    pub fn negated(self) -> Self {
        Self { units: self.units.saturating_neg(), ..self }
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        let [one, two] = self.aligned(other)?;
        Some(Self { units: one.checked_add(two)?, scale: self.scale.max(other.scale) })
    }

    pub fn times(self, other: Self) -> Option<Self> {
        Some(Self { units: product(self.units, other.units)?, scale: self.scale.checked_add(other.scale)? })
    }

    /// MySQL shows four more digits than the dividend has, but goes on with whole words of nine, cut and not rounded.
    pub fn over(self, other: Self) -> Option<Self> {
        let words = self.scale.div_ceil(9) + other.scale.div_ceil(9);
        let scale = 9 * words.max((self.scale + other.scale + DIVISION_DIGITS).div_ceil(9));
        Some(Self { units: shifted(self.units, scale + other.scale - self.scale)?.checked_div(other.units)?, scale })
    }

    /// Cut towards zero.
    pub fn quotient(self, other: Self) -> Option<Self> {
        let [one, two] = self.aligned(other)?;
        Some(Self { units: one.checked_div(two)?, scale: 0 })
    }

    pub fn remainder(self, other: Self) -> Option<Self> {
        let [one, two] = self.aligned(other)?;
        let units = match (i64::try_from(one), i64::try_from(two)) {
            (Ok(one), Ok(two @ 1..)) => (one % two).into(),
            _ => one.checked_rem(two)?,
        };
        Some(Self { units, scale: self.scale.max(other.scale) })
    }

    pub fn floor(self) -> Option<Self> {
        Some(Self { units: self.units.checked_div_euclid(shifted(I256::ONE, self.scale)?)?, scale: 0 })
    }

    /// Of an integer: its low 64 bits, in two's complement.
    pub fn bits(self) -> u64 {
        self.units.as_u64()
    }

    /// Of an integer: the nearest `i64`.
    pub fn clamped(self) -> i64 {
        self.units.clamp(i64::MIN.into(), i64::MAX.into()).as_i64()
    }

    /// Correctly rounded.
    pub fn to_double(self) -> f64 {
        match i64::try_from(self.units) {
            Ok(units) if self.scale == 0 => units as f64,
            Ok(units) if units.unsigned_abs() < 1 << 53 && self.scale <= 18 => {
                units as f64 / 10i64.pow(self.scale) as f64
            }
            _ => format!("{}e-{}", self.units, self.scale).parse().unwrap_or_default(),
        }
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let scale = self.scale as usize;
        let digits = format!("{:0>1$}", self.units.unsigned_abs(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(f, "{}{whole}{}{fraction}", if self.units < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
    }
}
