//! Orders text by the rules that a collation's name gives.

use std::cmp::Ordering;

use super::text::{chars, lower};
use super::weights::Alphabet;

#[derive(Clone, Copy, PartialEq)]
pub struct Collation {
    alphabet: Alphabet,
    /// Whether accents, and then letter case, decide between texts that the alphabet finds equal.
    accents: bool,
    case: bool,
    /// Whether the shorter text counts as padded with spaces.
    pads: bool,
}

impl Collation {
    pub const BINARY: Self = Self { alphabet: Alphabet::Bytes, accents: false, case: false, pads: false };

    pub fn named(name: &str) -> Self {
        let has = |part: &str| name.split('_').any(|found| found == part);
        let is_unicode = name.starts_with("utf") || name.starts_with("ucs2");
        let alphabet = match name {
            "binary" => return Self::BINARY,
            _ if has("bin") => Alphabet::CodePoints,
            _ if has("0900") || has("uca1400") => Alphabet::Uca9,
            _ if has("520") => Alphabet::Uca5,
            _ if is_unicode && has("general") => Alphabet::General,
            _ if is_unicode => Alphabet::Uca4,
            _ if has("latin1") && has("swedish") => Alphabet::Swedish,
            _ if has("cs") => Alphabet::CodePoints,
            _ => Alphabet::Caseless,
        };
        let case = alphabet == Alphabet::Uca9 && (name.ends_with("_cs") || name.ends_with("_ks"));
        Self { alphabet, accents: has("as"), case, pads: !has("0900") && !has("nopad") }
    }

    pub fn is_binary(&self) -> bool {
        self.alphabet == Alphabet::Bytes
    }

    pub fn unpadded(self) -> Self {
        Self { pads: false, ..self }
    }

    #[inline]
    pub fn order(&self, one: &[u8], other: &[u8]) -> Ordering {
        if self.is_binary() {
            return one.cmp(other);
        }
        // Most comparisons end within ASCII, which a table weighs.
        let (ascii, mut done) = (self.alphabet.ascii(), 0);
        for (&left, &right) in one.iter().zip(other) {
            match (ascii.get(usize::from(left)), ascii.get(usize::from(right))) {
                (Some(left @ 1..), Some(right @ 1..)) if left != right => return left.cmp(right),
                (Some(1..), Some(1..)) => done += 1,
                _ => break,
            }
        }
        let by_letters = match done == one.len() && done == other.len() {
            true => Ordering::Equal,
            false => self.by_letters(&one[done..], &other[done..]),
        };
        if by_letters.is_eq() && (self.accents || self.case) { self.by_marks(one, other) } else { by_letters }
    }

    fn by_letters(&self, one: &[u8], other: &[u8]) -> Ordering {
        let weights = |text| chars(text, false).flat_map(|c| self.alphabet.weights(c)).filter(|&weight| weight != 0);
        let padding = if self.pads { self.alphabet.weights(' ')[0] } else { 0 };
        let (mut one, mut other) = (weights(one), weights(other));
        loop {
            match (one.next(), other.next()) {
                (None, None) => return Ordering::Equal,
                (left, right) if left.unwrap_or(padding) == right.unwrap_or(padding) => {}
                (left, right) => return left.unwrap_or(padding).cmp(&right.unwrap_or(padding)),
            }
        }
    }

    fn by_marks(&self, one: &[u8], other: &[u8]) -> Ordering {
        // Spaces and control characters carry no accent or case, and any that count have been compared.
        let letters = |text| chars(text, false).filter(|&c| c > ' ');
        let by_accents = || letters(one).map(lower).cmp(letters(other).map(lower));
        let by_case = || letters(one).map(char::is_uppercase).cmp(letters(other).map(char::is_uppercase));
        let accents = if self.accents { by_accents() } else { Ordering::Equal };
        accents.then_with(|| if self.case { by_case() } else { Ordering::Equal })
    }

    #[inline]
    pub fn same_char(&self, one: char, other: char) -> bool {
        one == other
            || self.alphabet.weights(one) == self.alphabet.weights(other)
                && (!self.accents || lower(one) == lower(other))
                && (!self.case || one.is_uppercase() == other.is_uppercase())
    }
}
