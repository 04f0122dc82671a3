//! Documents as MySQL prints them.

use std::fmt::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Digits, Document, Node, Scalar};
use crate::error::Result;

/// MySQL breaks base64 into lines of 76 characters.
const BASE64_LINE_BYTES: usize = 57;

/// Appends the document's text.
pub fn to_text(binary: &[u8], out: &mut String) -> Result<()> {
    let every_scalar = |scalar: Scalar, out: &mut String| {
        print_scalar(scalar, out);
        true
    };
    print(Document::new(binary).root()?, out, &every_scalar).map(drop)
}

/// Appends a value's text, leaving the scalars to `scalar`. Stops and returns false as soon as that does.
pub fn print(node: Node, out: &mut String, scalar: &impl Fn(Scalar, &mut String) -> bool) -> Result<bool> {
    let container = match node {
        Node::Scalar(value) => return Ok(scalar(value, out)),
        Node::Container(container) => container,
    };
    out.push(if container.is_object { '{' } else { '[' });
    for index in 0..container.count {
        if index > 0 {
            out.push_str(", ");
        }
        if container.is_object {
            print_string(container.key(index)?, out);
            out.push_str(": ");
        }
        if !print(container.value(index)?, out, scalar)? {
            return Ok(false);
        }
    }
    out.push(if container.is_object { '}' } else { ']' });
    Ok(true)
}

pub fn print_scalar(scalar: Scalar, out: &mut String) {
    match scalar {
        Scalar::Null => out.push_str("null"),
        Scalar::Bool(value) => out.push_str(if value { "true" } else { "false" }),
        Scalar::Int(number) => out.push_str(itoa::Buffer::new().format(number)),
        Scalar::UInt(number) => out.push_str(itoa::Buffer::new().format(number)),
        Scalar::Double(number) => Digits::of(number).print(out),
        Scalar::String(text) => print_string(text, out),
        Scalar::Decimal(number) => append(out, format_args!("{number}")),
        Scalar::Date(date) => append(out, format_args!("\"{date}\"")),
        Scalar::Time(time) => append(out, format_args!("\"{time}\"")),
        Scalar::DateTime(time) | Scalar::Timestamp(time) => append(out, format_args!("\"{time}\"")),
        Scalar::Opaque { column_type, bytes } => {
            append(out, format_args!("\"base64:type{column_type}:"));
            for (index, line) in bytes.chunks(BASE64_LINE_BYTES).enumerate() {
                if index > 0 {
                    out.push_str("\\n");
                }
                BASE64_STANDARD.encode_string(line, out);
            }
            out.push('"');
        }
    }
}

fn print_string(mut text: &str, out: &mut String) {
    out.push('"');
    while let Some(at) = text.bytes().position(|byte| byte < 0x20 || byte == b'"' || byte == b'\\') {
        out.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            0x08 => out.push_str("\\b"),
            0x0C => out.push_str("\\f"),
            control => append(out, format_args!("\\u{control:04x}")),
        }
        text = &text[at + 1..];
    }
    out.extend([text, "\""]);
}

fn append(out: &mut String, text: fmt::Arguments) {
    // Writing to a string cannot fail.
    let _ = out.write_fmt(text);
}
