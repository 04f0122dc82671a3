//! MySQL's packed DECIMAL: groups of nine digits in four bytes, with a shorter group at each outer end.

use std::fmt;

const GROUP: usize = 9;
const BYTES_FOR_DIGITS: [usize; GROUP + 1] = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal<'a> {
    pub precision: u8,
    pub scale: u8,
    bytes: &'a [u8],
}

struct Group {
    value: u32,
    digits: usize,
    in_fraction: bool,
}

impl<'a> Decimal<'a> {
    pub fn new(precision: u8, scale: u8, bytes: &'a [u8]) -> Option<Self> {
        let decimal = Self { precision, scale, bytes };
        let valid = Self::size(precision, scale)? == bytes.len()
            && decimal.groups().all(|group| group.value < 10u32.pow(group.digits as u32));
        valid.then_some(decimal)
    }

    /// The bytes that a DECIMAL(`precision`, `scale`) takes.
    pub fn size(precision: u8, scale: u8) -> Option<usize> {
        let size = |digits: u8| usize::from(digits) / GROUP * 4 + BYTES_FOR_DIGITS[usize::from(digits) % GROUP];
        Some(size(precision.checked_sub(scale)?) + size(scale)).filter(|&size| size > 0)
    }

    fn is_negative(&self) -> bool {
        self.bytes[0] & 0x80 == 0
    }

    fn groups(&self) -> impl Iterator<Item = Group> {
        let (whole, fraction) = (usize::from(self.precision - self.scale), usize::from(self.scale));
        let full = |digits| std::iter::repeat_n(GROUP, digits / GROUP);
        let whole = [whole % GROUP].into_iter().chain(full(whole)).map(|digits| (digits, false));
        let fraction = full(fraction).chain([fraction % GROUP]).map(|digits| (digits, true));
        // The first bit is the inverted sign, and a negative number has every bit inverted.
        let invert = if self.is_negative() { 0xFF } else { 0 };
        let mut bytes =
            self.bytes.iter().enumerate().map(move |(at, byte)| byte ^ invert ^ if at == 0 { 0x80 } else { 0 });
        whole.chain(fraction).filter(|&(digits, _)| digits > 0).map(move |(digits, in_fraction)| {
            let group = bytes.by_ref().take(BYTES_FOR_DIGITS[digits]);
            Group { value: group.fold(0, |value, byte| value << 8 | u32::from(byte)), digits, in_fraction }
        })
    }
}

/// As MySQL prints it: every digit of the scale, and no exponent.
impl fmt::Display for Decimal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_negative() {
            f.write_str("-")?;
        }
        let mut groups = self.groups().skip_while(|group| !group.in_fraction && group.value == 0).peekable();
        write!(f, "{}", groups.next_if(|group| !group.in_fraction).map_or(0, |group| group.value))?;
        let mut past_point = false;
        for Group { value, digits, in_fraction } in groups {
            if in_fraction && !std::mem::replace(&mut past_point, true) {
                f.write_str(".")?;
            }
            write!(f, "{value:0digits$}")?;
        }
        Ok(())
    }
}
