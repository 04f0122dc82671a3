//! The standard `mask` plugin: a keyed hash, a fixed redaction, or only the last characters.

mod config;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use hmac::{Hmac, Mac};
use lontra_plugin::{ColumnType, Compute, Output, Plan, Result, Row, Table, Value};
use sha2::Sha256;

/// The hash's state once it has taken the key, so that a row pays only for its own bytes.
type Keyed = Hmac<Sha256>;

#[derive(serde::Deserialize)]
#[serde(try_from = "serde_json::Map<String, serde_json::Value>")]
struct Mask {
    columns: Vec<(String, Rule)>,
}

enum Rule {
    Hash { key: Box<Keyed>, digits: usize },
    Redact,
    KeepLast(usize),
}

impl Compute for Mask {
    fn plan(&self, table: &Table) -> Result<Plan> {
        let mut plan = Plan::reads(self.columns.iter().map(|(name, _)| name));
        for (name, rule) in &self.columns {
            let holds_bytes = table.column(name).is_some_and(|column| column.kind.holds_bytes());
            if holds_bytes && matches!(rule, Rule::KeepLast(_)) {
                return Err(format!("`{name}` holds bytes, and `keep_last` needs characters: hash or redact it").into());
            }
            plan = plan.writes(name, ColumnType::TEXT);
        }
        Ok(plan)
    }

    fn compute(&self, row: &Row, out: &mut Output) -> Result<()> {
        SCRATCH.with_borrow_mut(|Scratch { number, masked }| {
            for (column, (_, rule)) in self.columns.iter().enumerate() {
                match (rule, as_text(row.get(column)?, number)?) {
                    (_, Value::Null) => out.set(column, Value::Null)?,
                    (Rule::Hash { key, digits }, Value::Text(text)) => {
                        out.set(column, &hash(key, text.as_bytes(), &mut [0; 64])?[..*digits])?;
                    }
                    (Rule::Hash { key, digits }, Value::Bytes(bytes)) => {
                        out.set(column, &hash(key, bytes, &mut [0; 64])?[..*digits])?;
                    }
                    (Rule::KeepLast(kept), Value::Text(text)) => out.set(column, keep_last(text, *kept, masked))?,
                    _ => out.set(column, "***")?,
                }
            }
            Ok(())
        })
    }
}

lontra_plugin::export!(Mask: Compute);

/// Buffers kept between rows, which would otherwise spend most of their time allocating.
#[derive(Default)]
struct Scratch {
    number: String,
    masked: String,
}

thread_local! {
    static SCRATCH: std::cell::RefCell<Scratch> = Default::default();
}

/// A number is masked as its digits, so that it hashes alike in an integer column and a text one.
fn as_text<'a>(value: Value<'a>, digits: &'a mut String) -> Result<Value<'a>> {
    digits.clear();
    match value {
        Value::Signed(number) => write!(digits, "{number}")?,
        Value::Unsigned(number) => write!(digits, "{number}")?,
        Value::Double(number) => write!(digits, "{number}")?,
        Value::Null | Value::Text(_) | Value::Bytes(_) => return Ok(value),
    }
    Ok(Value::Text(digits))
}

fn hash<'a>(key: &Keyed, bytes: &[u8], digits: &'a mut [u8; 64]) -> Result<&'a str> {
    hex::encode_to_slice(key.clone().chain_update(bytes).finalize().into_bytes(), digits)?;
    Ok(str::from_utf8(digits)?)
}

/// A value no longer than `kept` is hidden whole, since its end would be all of it.
fn keep_last<'a>(text: &str, kept: usize, masked: &'a mut String) -> &'a str {
    const STARS: &str = "********************************";
    let length = if text.is_ascii() { text.len() } else { text.chars().count() };
    let kept = if length > kept { kept } else { 0 };
    let tail = match length == text.len() {
        true => length - kept,
        false => text.char_indices().nth(length - kept).map_or(text.len(), |(start, _)| start),
    };
    masked.clear();
    while masked.len() < length - kept {
        masked.push_str(&STARS[..STARS.len().min(length - kept - masked.len())]);
    }
    masked.push_str(&text[tail..]);
    masked
}
