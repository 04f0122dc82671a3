//! Compares a plugin's output with a file of the lines expected.

use std::path::Path;

use serde_json::{Map, Value};

use super::read::{each_object, parse};
use crate::error::{Result, printable};

type Object = Map<String, Value>;

/// Order counts, but not that of keys. Definitions count only for their groups, and those and the counters only if
/// the file has any. What a line says of its transaction does not count, so a recording will do.
pub fn first_difference(path: &Path, output: &[String]) -> Result<Option<String>> {
    let mut expected = Vec::new();
    each_object(path, |object, line| {
        expected.extend(essence(parse(object)?).map(|object| (line, object)));
        Ok(())
    })?;
    let unasked = ["groups", "counters"].map(|key| (key, expected.iter().any(|(_, line)| line.contains_key(key))));
    let mut given = Vec::new();
    for line in output {
        let is_asked = |object: &Object| unasked.iter().all(|&(key, asked)| asked || !object.contains_key(key));
        given.extend(essence(parse(line)?).filter(is_asked));
    }
    let file = printable(&path.to_string_lossy());
    let text = |object: &Object| printable(&Value::from(object.clone()).to_string());
    for nth in 0..expected.len().max(given.len()) {
        return Ok(Some(match (expected.get(nth), given.get(nth)) {
            (Some((line, wanted)), Some(got)) => match differing_field(&wanted.clone().into(), &got.clone().into()) {
                None => continue,
                Some(field) => {
                    let field = printable(&field[1..]);
                    format!("{file}:{line}: `{field}` differs\n  expected {}\n  got      {}", text(wanted), text(got))
                }
            },
            (Some((line, wanted)), None) => format!("{file}:{line}: the output ends before {}", text(wanted)),
            (None, got) => format!("{file} ends before {}", got.map(text).unwrap_or_default()),
        }));
    }
    Ok(None)
}

fn essence(mut line: Object) -> Option<Object> {
    let is_definition = line.contains_key("columns");
    line.retain(|key, _| !["columns", "key", "position", "gtid", "time", "origin"].contains(&key.as_str()));
    (!is_definition || line.contains_key("groups")).then_some(line)
}

/// As a path with a dot before each part.
fn differing_field(one: &Value, other: &Value) -> Option<String> {
    match (one, other) {
        (Value::Object(ours), Value::Object(theirs)) => ours.keys().chain(theirs.keys()).find_map(|key| {
            let inner = match (ours.get(key), theirs.get(key)) {
                (Some(one), Some(other)) => differing_field(one, other)?,
                _ => String::new(),
            };
            Some(format!(".{key}{inner}"))
        }),
        // 2 and 2.0 are the same double.
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            (a.as_f64() != b.as_f64()).then(String::new)
        }
        _ => (one != other).then(String::new),
    }
}
