//! Weighs characters as MySQL's families of collations do, before accents and letter case.
//!
//! Equality is MySQL's for Latin letters, and order is for ASCII and the letters that equal it. Other letters are
//! ordered by code point.

use unicode_normalization::char::decompose_canonical;

use super::text::{lower, upper};

#[derive(Clone, Copy, PartialEq)]
pub enum Alphabet {
    Bytes,
    CodePoints,
    /// Folds letter case only.
    Caseless,
    /// `utf8mb4_general_ci`
    General,
    /// `latin1_swedish_ci`
    Swedish,
    /// `utf8mb4_unicode_ci`
    Uca4,
    /// `utf8mb4_unicode_520_ci`
    Uca5,
    /// `utf8mb4_0900_ai_ci`
    Uca9,
}

/// The rank of each ASCII character, or zero for one that is ignored.
type Ranks = [u8; 128];

/// Lower-case letters share the ranks of upper-case ones if `folds`. An empty `order` is that of the code points.
const fn ranks(order: &[u8], folds: bool) -> Ranks {
    let (mut ranks, mut index) = ([0; 128], 0);
    while index < if order.is_empty() { 128 } else { order.len() } {
        ranks[if order.is_empty() { index } else { order[index] as usize }] = index as u8 + 1;
        index += 1;
    }
    let mut letter = b'a' as usize;
    while folds && letter <= b'z' as usize {
        ranks[letter] = ranks[letter - 32];
        letter += 1;
    }
    ranks
}

static PLAIN: Ranks = ranks(b"", false);
static FOLDED: Ranks = ranks(b"", true);
static OLD_UCA: Ranks =
    ranks(b"\t\n\x0b\x0c\r `^_-,;:!?.'\"()[]{}@*/\\&#%+<=>|~$0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", true);
static UCA: Ranks =
    ranks(b"\t\n\x0b\x0c\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", true);

/// A Latin or Greek letter without its accents.
fn base(c: char) -> char {
    let mut first = None;
    if matches!(c, '\u{c0}'..='\u{24f}' | '\u{386}'..='\u{3ce}' | '\u{1e00}'..='\u{1eff}' | 'Ё' | 'ё') {
        decompose_canonical(c, |part| _ = first.get_or_insert(part));
    }
    first.unwrap_or(c)
}

impl Alphabet {
    #[inline]
    pub fn ascii(self) -> &'static Ranks {
        match self {
            Self::Bytes | Self::CodePoints => &PLAIN,
            Self::Caseless | Self::General | Self::Swedish => &FOLDED,
            Self::Uca4 | Self::Uca5 => &OLD_UCA,
            Self::Uca9 => &UCA,
        }
    }

    /// Leaves room for a code point after each ASCII character.
    #[inline]
    fn of_ascii(self, c: u8) -> u32 {
        u32::from(self.ascii()[usize::from(c)]) << 21
    }

    /// Up to two weights, and zero for none.
    #[inline]
    pub fn weights(self, c: char) -> [u32; 2] {
        if c.is_ascii() { [self.of_ascii(c as u8), 0] } else { self.beyond_ascii(c) }
    }

    fn beyond_ascii(self, c: char) -> [u32; 2] {
        let folded = match (self, c) {
            (Self::Bytes | Self::CodePoints, _) | (Self::Swedish, 'ÿ' | '\u{100}'..) => c,
            (Self::General | Self::Uca4, '\u{10000}'..) => '\u{fffd}',
            (Self::Uca4 | Self::Uca5 | Self::Uca9, _) => return self.uca(c),
            (Self::General, 'ß') => 'S',
            (Self::Swedish, 'Å' | 'å') => '[',
            (Self::Swedish, 'Ä' | 'ä' | 'Æ' | 'æ') => '\\',
            (Self::Swedish, 'Ö' | 'ö') => ']',
            (Self::Swedish, 'Ü' | 'ü') => 'Y',
            (Self::Swedish, 'Ð' | 'ð') => 'D',
            (Self::General | Self::Swedish, _) => upper(base(c)),
            (Self::Caseless, _) => upper(c),
        };
        if folded.is_ascii() { self.weights(folded) } else { [self.of_ascii(0x7f) + u32::from(folded), 0] }
    }

    fn uca(self, c: char) -> [u32; 2] {
        // The oldest version does not know the capital of `ß`.
        let c = if self == Self::Uca4 && c == 'ẞ' { c } else { lower(base(c)) };
        let spelled = |letters: &[u8]| [0, 1].map(|index| letters.get(index).map_or(0, |&it| self.of_ascii(it)));
        let after = |ascii: u8| [self.of_ascii(ascii) + u32::from(c), 0];
        // The oldest version has these as letters of their own.
        let lately = |letters: &[u8]| if self == Self::Uca4 { after(letters[0]) } else { spelled(letters) };
        match c {
            '\0'..='\x7f' => self.weights(c),
            '\u{300}'..='\u{362}' | '\u{200b}'..='\u{200f}' | '\u{feff}' => [0, 0],
            '\u{ff01}'..='\u{ff5e}' => spelled(&[(u32::from(c) - 0xfee0) as u8]),
            '\u{a0}' | '\u{3000}' => spelled(b" "),
            'ſ' => spelled(b"s"),
            'ß' => spelled(b"ss"),
            'ĳ' => spelled(b"ij"),
            'œ' => spelled(b"oe"),
            'ƍ' => spelled(b"zw"),
            'ƾ' => spelled(b"ts"),
            'ǆ' | 'ǳ' => spelled(b"dz"),
            'ǉ' => spelled(b"lj"),
            'ǌ' => spelled(b"nj"),
            'æ' => lately(b"ae"),
            'ð' | 'đ' => lately(b"d"),
            'ħ' => lately(b"h"),
            'ŀ' | 'ł' => lately(b"l"),
            'ø' => lately(b"o"),
            'ȸ' => lately(b"db"),
            'ȹ' => lately(b"qp"),
            'ỻ' => lately(b"ll"),
            'ı' => after(b'i'),
            'ς' => self.uca('σ'),
            _ if c.is_alphanumeric() => after(b'z'),
            _ => after(b'~'),
        }
    }
}
