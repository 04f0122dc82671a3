//! `${VAR}` in the config's strings.

use std::env::{self, VarError};

use crate::error::{Error, Result};

const MAX_EXPANDED_BYTES: usize = 4 << 20;

pub type Environment = fn(&str) -> Result<String, VarError>;

pub fn process(name: &str) -> Result<String, VarError> {
    env::var(name)
}

pub fn expand(text: &str, environment: Environment) -> Result<String> {
    expand_with(text, environment, |_, value| value)
}

/// `escape` is given each variable's offset in `text`, and its value. A value is never expanded in turn.
pub fn expand_with(text: &str, environment: Environment, escape: impl Fn(usize, String) -> String) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (name, tail) = after.split_once('}').filter(|(name, _)| is_name(name)).ok_or_else(|| {
            Error::usage("`${` is not followed by a variable's name and `}`")
                .help("write `${NAME}` with letters, digits and `_`, or `$${` for a literal `${`")
        })?;
        let value = environment(name).map_err(|error| {
            let fault = if error == VarError::NotPresent { "is not set" } else { "is not UTF-8" };
            Error::usage(format!("the environment variable `{name}` {fault}"))
                .help(format!("set it with `export {name}=…`, or write `$${{` for a literal `${{`"))
        })?;
        expanded.extend([before, &escape(text.len() - after.len(), value)]);
        if expanded.len() > MAX_EXPANDED_BYTES {
            return Err(Error::usage(format!("its variables make it longer than {} MiB", MAX_EXPANDED_BYTES >> 20))
                .help("use shorter values"));
        }
        rest = tail;
    }
    Ok(expanded + rest)
}

fn is_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
