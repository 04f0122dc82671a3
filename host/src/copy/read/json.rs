//! Rebuilds binary JSON from the server's text and its list of the types that text does not show.
//!
//! The server prints a double with the digits that read back as it, and every other value whole. What text leaves
//! out is whether a number is unsigned or a decimal, and whether a string is a date, a time or bytes.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::encode;
use crate::change::ServerKind;
use crate::change::json::{Scalar, print_scalar};

/// An expression that lists those types as `o3=DATE,a1=DECIMAL`. A value is numbered among the members of all
/// objects or the items of all arrays, each container before those inside it. `r0` is the document itself.
pub fn types_of(column: &str, server: ServerKind) -> String {
    let root = format!("CONCAT('r0=', JSON_TYPE({column}))");
    if !lists_types(server) {
        return root;
    }
    let list = |letter: char, path: &str| {
        format!(
            "(SELECT GROUP_CONCAT('{letter}', x.n, '=', JSON_TYPE(x.v)) FROM JSON_TABLE({column}, '{path}' \
             COLUMNS(n FOR ORDINALITY, v JSON PATH '$')) x \
             WHERE JSON_TYPE(x.v) NOT IN ('OBJECT', 'ARRAY', 'STRING', 'INTEGER', 'BOOLEAN', 'NULL'))"
        )
    };
    format!("CONCAT_WS(',', {root}, {}, {})", list('o', "$**.*"), list('a', "$**[*]"))
}

pub fn lists_types(server: ServerKind) -> bool {
    server.version >= 80_004
}

/// Appends the document. `None` if the text and the types do not fit together.
pub fn rebuild(text: &[u8], types: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let entries = str::from_utf8(types).ok()?.split(',').map(|entry| {
        let (place, name) = entry.split_once('=')?;
        Some(((*place.as_bytes().first()?, place.get(1..)?.parse().ok()?), name))
    });
    let mut builder = Builder { types: entries.collect::<Option<_>>()?, members: 0, items: 0, out };
    // MySQL 5.7 leaves this one control character unescaped.
    let text = str::from_utf8(text).ok()?.replace('\x1f', "\\u001f");
    let root = Parser(&text).node()?;
    let start = builder.out.len();
    builder.out.push(0);
    builder.out[start] = builder.node(&root, (b'r', 0))?;
    Some(())
}

enum Node<'a> {
    Container {
        keys: Option<Vec<String>>,
        values: Vec<Node<'a>>,
    },
    String(String),
    /// A number, `true`, `false` or `null`.
    Word(&'a str),
}

struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn eat(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    fn string(&mut self) -> Option<String> {
        let mut strings = serde_json::Deserializer::from_str(self.0).into_iter();
        let string = strings.next()?.ok()?;
        self.0 = &self.0[strings.byte_offset()..];
        Some(string)
    }

    /// The server nests no deeper than 100.
    fn node(&mut self) -> Option<Node<'a>> {
        let (mut keys, end) = match self.0.as_bytes().first()? {
            b'"' => return self.string().map(Node::String),
            b'{' => (Some(Vec::new()), "}"),
            b'[' => (None, "]"),
            _ => {
                let word;
                (word, self.0) = self.0.split_at(self.0.find([',', ']', '}']).unwrap_or(self.0.len()));
                return Some(Node::Word(word));
            }
        };
        self.0 = &self.0[1..];
        let mut values = Vec::new();
        while !self.eat(end) {
            (values.is_empty() || self.eat(", ")).then_some(())?;
            if let Some(keys) = &mut keys {
                keys.push(self.string()?);
                self.eat(": ").then_some(())?;
            }
            values.push(self.node()?);
        }
        Some(Node::Container { keys, values })
    }
}

struct Builder<'a> {
    types: HashMap<(u8, usize), &'a str>,
    members: usize,
    items: usize,
    out: &'a mut Vec<u8>,
}

const LARGE_OBJECT: u8 = 1;
const LARGE_ARRAY: u8 = 3;
const LITERAL: u8 = 4;
const INT64: u8 = 9;
const UINT64: u8 = 10;
const DOUBLE: u8 = 11;
const STRING: u8 = 12;
const OPAQUE: u8 = 15;

impl Builder<'_> {
    /// Appends the value, and returns its tag.
    fn node(&mut self, node: &Node<'_>, place: (u8, usize)) -> Option<u8> {
        match (node, self.types.get(&place).copied()) {
            (Node::Container { keys, values }, None | Some("OBJECT" | "ARRAY")) => {
                self.container(keys.as_deref(), values)
            }
            (Node::Container { .. }, _) => None,
            (Node::String(text), None | Some("STRING")) => Some(self.sized(None, text.as_bytes())),
            (Node::String(text), Some(name @ ("DATE" | "TIME" | "DATETIME" | "TIMESTAMP"))) => self.moment(name, text),
            (Node::String(text), _) => {
                let (kind, bytes) = text.strip_prefix("base64:type")?.split_once(':')?;
                Some(self.sized(Some(kind.parse().ok()?), &BASE64_STANDARD.decode(bytes.replace('\n', "")).ok()?))
            }
            (Node::Word(word), name) => self.word(word, name),
        }
    }

    fn word(&mut self, word: &str, name: Option<&str>) -> Option<u8> {
        if let Some(literal) = ["null", "true", "false"].iter().position(|literal| *literal == word) {
            self.out.push(literal as u8);
            return Some(LITERAL);
        }
        let (tag, bytes) = match name.unwrap_or_else(|| likely_type(word)) {
            "INTEGER" => (INT64, word.parse::<i64>().ok()?.to_le_bytes()),
            "UNSIGNED INTEGER" => (UINT64, word.parse::<u64>().ok()?.to_le_bytes()),
            "DOUBLE" => (DOUBLE, word.parse::<f64>().ok()?.to_le_bytes()),
            "DECIMAL" => {
                let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
                let scale = fraction.len();
                let precision = (whole.trim_start_matches(['-', '0']).len() + scale).max(1);
                let mut bytes = vec![precision.try_into().ok()?, scale as u8];
                encode::decimal(word.as_bytes(), bytes[0], bytes[1], &mut bytes)?;
                return Some(self.sized(Some(246), &bytes));
            }
            _ => return None,
        };
        self.out.extend(bytes);
        Some(tag)
    }

    fn moment(&mut self, name: &str, text: &str) -> Option<u8> {
        let fields = text.trim_start_matches('-').split(['-', ' ', ':', '.']).map(|field| field.parse().ok());
        let fields: Vec<i64> = fields.collect::<Option<_>>()?;
        let (column_type, [year, month, day, hour, minute, second, micros]) = match (name, &fields[..]) {
            ("DATE", &[year, month, day]) => (10, [year, month, day, 0, 0, 0, 0]),
            ("TIME", &[hour, minute, second, micros]) => (11, [0, 0, 0, hour, minute, second, micros]),
            ("DATETIME", all) => (12, all.try_into().ok()?),
            (_, all) => (7, all.try_into().ok()?),
        };
        let packed = ((year * 13 + month) << 22 | day << 17 | hour << 12 | minute << 6 | second) << 24 | micros;
        Some(self.sized(Some(column_type), &if text.starts_with('-') { -packed } else { packed }.to_le_bytes()))
    }

    /// A string, or with a column type an opaque value.
    fn sized(&mut self, column_type: Option<u8>, bytes: &[u8]) -> u8 {
        self.out.extend(column_type);
        let mut length = bytes.len();
        while length >= 0x80 {
            self.out.push(length as u8 | 0x80);
            length >>= 7;
        }
        self.out.push(length as u8);
        self.out.extend_from_slice(bytes);
        if column_type.is_some() { OPAQUE } else { STRING }
    }

    fn container(&mut self, keys: Option<&[String]>, values: &[Node<'_>]) -> Option<u8> {
        let (letter, counter) = if keys.is_some() { (b'o', &mut self.members) } else { (b'a', &mut self.items) };
        let first = std::mem::replace(counter, *counter + values.len()) + 1;
        let start = self.out.len();
        let value_entries = start + 8 + 6 * keys.map_or(0, <[String]>::len);
        self.out.resize(value_entries + 5 * values.len(), 0);
        let write = |out: &mut Vec<u8>, at: usize, size: usize, number: usize| {
            out[at..at + size].copy_from_slice(&number.to_le_bytes()[..size]);
        };
        for (index, key) in keys.into_iter().flatten().enumerate() {
            let (entry, offset) = (start + 8 + 6 * index, self.out.len() - start);
            write(self.out, entry, 4, offset);
            write(self.out, entry + 4, 2, key.len());
            self.out.extend(key.as_bytes());
        }
        for (index, value) in values.iter().enumerate() {
            let (entry, offset) = (value_entries + 5 * index, self.out.len() - start);
            let tag = self.node(value, (letter, first + index))?;
            let field = if tag == LITERAL { self.out.pop()?.into() } else { offset };
            self.out[entry] = tag;
            write(self.out, entry + 1, 4, field);
        }
        let size = self.out.len() - start;
        write(self.out, start, 4, values.len());
        write(self.out, start + 4, 4, size);
        Some(if keys.is_some() { LARGE_OBJECT } else { LARGE_ARRAY })
    }
}

/// For a number whose type the server did not list: the simplest type that prints this way.
fn likely_type(word: &str) -> &'static str {
    let mut as_double = String::new();
    if let Some(double) = word.parse().ok().filter(|double: &f64| double.is_finite()) {
        print_scalar(Scalar::Double(double), &mut as_double);
    }
    match word {
        "-0" => "DOUBLE",
        _ if word.parse::<i64>().is_ok() => "INTEGER",
        _ if word.parse::<u64>().is_ok() => "UNSIGNED INTEGER",
        _ if as_double == word || word.contains('e') => "DOUBLE",
        _ => "DECIMAL",
    }
}
