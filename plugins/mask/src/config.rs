//! Reads the config by hand: serde's errors quote the value at fault, which may be the key.

use hmac::KeyInit;
use serde_json::{Map, Value};

use crate::{Keyed, Mask, Rule};

const RULES: &str = r#"write "hash", { hash = 16 }, "redact" or { keep_last = 4 }"#;

impl TryFrom<Map<String, Value>> for Mask {
    type Error = String;

    fn try_from(mut config: Map<String, Value>) -> Result<Self, String> {
        let key = match config.remove("key") {
            None => None,
            Some(Value::String(key)) if !key.is_empty() => Keyed::new_from_slice(key.as_bytes()).ok(),
            Some(_) => return Err("`key` must be a string that is not empty".into()),
        };
        let columns = config.remove("columns");
        if let Some(unknown) = config.keys().next() {
            return Err(format!("`{unknown}` is not a setting: there are `key` and `columns`"));
        }
        let columns = columns.as_ref().and_then(Value::as_object).filter(|columns| !columns.is_empty());
        let columns = columns.ok_or(r#"`columns` must name a column or more, as in columns = { email = "hash" }"#)?;
        let rules = columns.iter().map(|(name, setting)| match rule(setting, key.as_ref()) {
            Ok(rule) => Ok((name.clone(), rule)),
            Err(cause) => Err(format!("column `{name}`: {cause}")),
        });
        Ok(Self { columns: rules.collect::<Result<_, _>>()? })
    }
}

fn rule(setting: &Value, key: Option<&Keyed>) -> Result<Rule, String> {
    let hash = |digits| match key {
        Some(key) => Ok(Rule::Hash { key: Box::new(key.clone()), digits }),
        None => Err("a hash needs a secret `key` beside `columns`".to_owned()),
    };
    let count = |value: &Value| value.as_u64().and_then(|count| usize::try_from(count).ok());
    let only_entry = setting.as_object().filter(|table| table.len() == 1).and_then(|table| table.iter().next());
    match (setting.as_str(), only_entry.map(|(name, value)| (name.as_str(), count(value)))) {
        (Some("hash"), _) => hash(64),
        (Some("redact"), _) => Ok(Rule::Redact),
        (_, Some(("hash", Some(digits @ 1..=64)))) => hash(digits),
        (_, Some(("hash", _))) => Err("`hash` must be a whole number from 1 to 64".into()),
        (_, Some(("keep_last", Some(kept)))) => Ok(Rule::KeepLast(kept)),
        (_, Some(("keep_last", _))) => Err("`keep_last` must be a whole number, 0 or more".into()),
        _ => Err(format!("this is not a rule: {RULES}")),
    }
}
