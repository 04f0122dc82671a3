//! Functions of text. Where `binary` is true, a character is a byte.

use std::borrow::Cow;
use std::ops::Range;

use super::{Collation, Datum};

/// Takes one character off the front.
#[inline]
pub fn next_char(text: &mut &[u8], binary: bool) -> Option<char> {
    let &first = text.first()?;
    let length = if binary || first < 0x80 { 1 } else { first.leading_ones() as usize };
    let (encoded, rest) = text.split_at_checked(length)?;
    *text = rest;
    if length == 1 { Some(first.into()) } else { str::from_utf8(encoded).ok()?.chars().next() }
}

pub fn chars(mut text: &[u8], binary: bool) -> impl Iterator<Item = char> {
    std::iter::from_fn(move || next_char(&mut text, binary))
}

pub fn char_count(text: &[u8], binary: bool) -> usize {
    if binary { text.len() } else { text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() }
}

/// Where the text's first `count` characters end.
pub fn offset(text: &[u8], count: i64, binary: bool) -> usize {
    let mut rest = text;
    (0..count).try_for_each(|_| next_char(&mut rest, binary).map(drop));
    text.len() - rest.len()
}

pub fn slice(text: Datum, range: impl FnOnce(&[u8]) -> Range<usize>) -> Datum {
    let range = range(text.bytes());
    match text {
        Datum::Text(Cow::Borrowed(text)) => Datum::Text(Cow::Borrowed(&text[range])),
        owned => Datum::Text(owned.bytes()[range].to_vec().into()),
    }
}

/// MySQL maps one character to one, so `ß` has no upper case.
pub fn upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(c) } else { c }
}

pub fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// The place from 1 of `member` among those joined by commas, or 0.
pub fn find_in_set(member: &[u8], set: &[u8], collation: &Collation) -> usize {
    let place = set.split(|&byte| byte == b',').position(|item| collation.order(item, member).is_eq());
    place.filter(|_| !set.is_empty()).map_or(0, |place| place + 1)
}

/// Only the last `%` is ever tried again, so the cost is at most the product of the lengths.
pub fn like(mut text: &[u8], mut pattern: &[u8], escape: Option<char>, collation: &Collation) -> bool {
    let (binary, mut retry) = (collation.is_binary(), None);
    loop {
        let matched = match next_char(&mut pattern, binary) {
            None if text.is_empty() => return true,
            None => false,
            Some('%') if pattern.is_empty() => return true,
            Some('%') => {
                retry = Some((text, pattern));
                continue;
            }
            Some(c) => {
                let escaped = if Some(c) == escape { next_char(&mut pattern, binary) } else { None };
                let fits = |found| c == '_' && escaped.is_none() || collation.same_char(found, escaped.unwrap_or(c));
                next_char(&mut text, binary).is_some_and(fits)
            }
        };
        if !matched {
            let Some((start, rest)) = &mut retry else { return false };
            if next_char(start, binary).is_none() {
                return false;
            }
            (text, pattern) = (start, rest);
        }
    }
}
