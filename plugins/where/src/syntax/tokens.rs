//! Splits a predicate into words, literals and symbols.

use super::Literal;
use crate::Fault;
use crate::eval::Exact;

/// Longer ones first.
const SYMBOLS: [&str; 22] = [
    "<=>", "->>", "->", "<=", ">=", "<>", "!=", "&&", "||", "=", "<", ">", "!", "+", "-", "*", "/", "%", "&", "|", "(",
    ")",
];

#[derive(Clone, PartialEq)]
pub enum Token<'a> {
    /// A keyword, a function or a column.
    Word(&'a str),
    Backticked(String),
    Literal(Literal),
    Symbol(&'a str),
    End,
}

pub struct Placed<'a> {
    pub at: usize,
    pub token: Token<'a>,
}

pub fn tokens(text: &str) -> Result<Vec<Placed<'_>>, Fault> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let at = text.len() - rest.len();
        if rest.is_empty() {
            tokens.push(Placed { at, token: Token::End });
            return Ok(tokens);
        }
        tokens.extend(next(&mut rest).map_err(|cause| Fault::new(at, cause))?.map(|token| Placed { at, token }));
    }
}

/// `None` for a comment.
fn next<'a>(rest: &mut &'a str) -> Result<Option<Token<'a>>, &'static str> {
    let token = match rest.as_bytes() {
        [b'#', ..] | [b'-', b'-'] | [b'-', b'-', ..=b' ', ..] => {
            take(rest, rest.find('\n').unwrap_or(rest.len()));
            return Ok(None);
        }
        [b'/', b'*', b'!', ..] => return Err("a `/*!` comment is not supported"),
        [b'/', b'*', ..] => {
            *rest = rest[2..].split_once("*/").ok_or("this comment is not closed")?.1;
            return Ok(None);
        }
        [b'`', ..] => Token::Backticked(quoted(rest)?),
        [b'\'' | b'"', ..] => Token::Literal(Literal::Text(quoted(rest)?)),
        [prefix @ (b'x' | b'X' | b'b' | b'B'), b'\'', ..] => {
            take(rest, 1);
            let (digits, hex) = (quoted(rest)?, prefix.eq_ignore_ascii_case(&b'x'));
            let bytes = bytes(&digits, if hex { 4 } else { 1 }).filter(|_| !hex || digits.len() % 2 == 0);
            Token::Literal(bytes.ok_or("write pairs of hex digits in x'…', and 0 and 1 in b'…'")?)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Token::Literal(number(rest)?),
        _ if word_length(rest) > 0 => Token::Word(take(rest, word_length(rest))),
        _ => {
            Token::Symbol(take(rest, SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)).map_or(1, |it| it.len())))
        }
    };
    Ok(Some(token))
}

fn take<'a>(rest: &mut &'a str, length: usize) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(length);
    taken
}

fn word_length(text: &str) -> usize {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$' || !(c.is_ascii() || c.is_whitespace());
    text.find(|c| !in_word(c)).unwrap_or(text.len())
}

fn quoted(rest: &mut &str) -> Result<String, &'static str> {
    const OPEN: &str = "this quote is not closed";
    let (mut chars, mut text) = (rest.chars(), String::new());
    let quote = chars.next().ok_or(OPEN)?;
    loop {
        match chars.next().ok_or(OPEN)? {
            c if c == quote && chars.as_str().starts_with(quote) => text.extend(chars.next()),
            c if c == quote => break,
            '\\' if quote != '`' => match chars.next().ok_or(OPEN)? {
                '0' => text.push('\0'),
                'b' => text.push('\u{8}'),
                'n' => text.push('\n'),
                'r' => text.push('\r'),
                't' => text.push('\t'),
                'Z' => text.push('\u{1a}'),
                // The backslash stays, for LIKE.
                wildcard @ ('%' | '_') => text.extend(['\\', wildcard]),
                other => text.push(other),
            },
            c => text.push(c),
        }
    }
    *rest = chars.as_str();
    Ok(text)
}

fn number(rest: &mut &str) -> Result<Literal, &'static str> {
    const INVALID: &str =
        "this is not a number that MySQL can hold: put backticks around a name that starts with a digit";
    if rest.starts_with("0x") || rest.starts_with("0b") {
        let (prefix, digits) = take(rest, word_length(rest)).split_at(2);
        return bytes(digits, if prefix == "0x" { 4 } else { 1 }).filter(|_| !digits.is_empty()).ok_or(INVALID);
    }
    let text = take(rest, crate::eval::numeric_prefix(rest.as_bytes()));
    let number = match text.contains(['e', 'E']) {
        true => text.parse().ok().filter(|number: &f64| number.is_finite()).map(Literal::Double),
        false => Exact::parse(text.as_bytes()).map(Literal::Exact),
    };
    number.filter(|_| word_length(rest) == 0).ok_or(INVALID)
}

/// From digits of `bits` bits each, padded on the left to whole bytes.
fn bytes(digits: &str, bits: usize) -> Option<Literal> {
    let byte = |digits: &[u8]| {
        digits.iter().try_fold(0, |byte, &digit| Some(byte << bits | char::from(digit).to_digit(1 << bits)? as u8))
    };
    digits.as_bytes().rchunks(8 / bits).rev().map(byte).collect::<Option<_>>().map(Literal::Bytes)
}
