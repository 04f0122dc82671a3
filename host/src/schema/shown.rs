//! A statement as messages and the status quote it.

use super::Mapping;
use super::lex::{Cursor, Dialect, Shape};
use crate::change::Statement;
use crate::error::printable;

const MOST_BYTES: usize = 4096;
/// The endings of the types whose arguments are sizes.
const SIZED: [&str; 7] = ["char", "binary", "int", "decimal", "time", "timestamp", "bit"];

/// Where plugins may withhold values, each literal reads `?` and the comments are gone: a default, a CHECK or a
/// partition's bound can be such a value.
pub fn shown(statement: &Statement, mapping: &dyn Mapping) -> String {
    let text = if mapping.has_plugins() { &without_literals(statement) } else { &statement.sql };
    printable(&String::from_utf8_lossy(&text[..text.len().min(MOST_BYTES)]))
}

fn without_literals(statement: &Statement) -> Vec<u8> {
    let mut cursor = Cursor::new(&statement.sql, Dialect::of(statement));
    let (mut out, mut copied, mut in_sizes) = (Vec::new(), 0, false);
    while out.len() < MOST_BYTES {
        let (start, shape) = (cursor.here(), cursor.shape());
        let Some(token) = cursor.token() else { break };
        if start > copied && !out.is_empty() {
            out.push(b' ');
        }
        copied = start + token.len();
        let is_number = shape == Some(Shape::Word) && token[0].is_ascii_digit();
        let is_literal = matches!(shape, Some(Shape::Text | Shape::Real | Shape::Unclosed)) || (is_number && !in_sizes);
        out.extend(if is_literal { b"?" } else { token });
        let is_sized = || SIZED.iter().any(|ending| token.to_ascii_lowercase().ends_with(ending.as_bytes()));
        in_sizes =
            (is_sized() && cursor.sees_symbol(b'(')) || (in_sizes && (is_number || matches!(token, b"(" | b",")));
    }
    out
}
