//! One `[[pipelines.NAME.tables]]` entry, and its plugins.

use std::fmt;
use std::path::PathBuf;

use serde_json::{Map, Number, Value};
use toml::de::DeValue;

use super::node::Node;
use super::tables::{Mapping, Pattern};
use crate::change::TableName;
use crate::error::{Error, Result};

const KEYS: &[&str] = &[
    "from",
    "from_regex",
    "to",
    "plugins",
    "override",
    "allow_triggers",
    "weight",
    "where",
    "include",
    "exclude",
    "rename",
    "groups",
    "file",
    "write",
    "merge",
    "shared",
];
const DEFAULT_WEIGHT: i64 = 5;
const MAX_PLUGINS: usize = 64;

#[derive(Debug)]
pub struct Entry {
    /// `from` or `from_regex`, as typed.
    pub from: String,
    /// The table, if `from` has no wildcard.
    pub exact: Option<TableName>,
    pub plugins: Vec<Plugin>,
    /// The target's table may have triggers.
    pub allow_triggers: bool,
    /// It may take tables away from another entry's plugins.
    pub(super) overrides: bool,
    pub(super) mapping: Mapping,
    /// Where it was typed, for errors.
    pub(super) place: String,
}

#[derive(Clone, PartialEq)]
pub struct Plugin {
    pub code: PluginCode,
    /// An object, with its variables expanded. It may hold secrets.
    pub config: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PluginCode {
    Standard(String),
    File(PathBuf),
}

impl Entry {
    fn new(from: String, mapping: Mapping, place: String) -> Self {
        let exact = mapping.exact_source();
        Self { from, exact, plugins: Vec::new(), allow_triggers: false, overrides: false, mapping, place }
    }

    pub(super) fn from_flag(from: &str) -> Result<Self> {
        let mapping = Pattern::parse(from).and_then(Mapping::glob).map_err(|error| error.about("--tables"))?;
        Ok(Self::new(from.to_owned(), mapping, "--tables".to_owned()))
    }

    pub(super) fn read(node: &Node) -> Result<Self> {
        if !node.value.is_table() {
            return Err(node.must_be(r#"a list of entries, such as `[{ from = "shop.*" }]`"#));
        }
        let section = node.table(KEYS)?;
        section.refuse_unless("weight", |weight| Ok(whole_number(weight) == Some(DEFAULT_WEIGHT)))?;
        section.refuse_unless("write", |write| write.choice(&[("changed", true), ("row", false)]))?;
        section.refuse_unless("merge", Node::boolean)?;
        section.refuse_unless("shared", |shared| Ok(!shared.boolean()?))?;
        section.refuse_unless("include", |_| Ok(false))?;
        section.refuse_unless_empty(&["where", "exclude", "rename", "groups", "file"])?;

        let (from, mut mapping) = match (section.get("from"), section.get("from_regex")) {
            (Some(_), Some(regex)) => {
                return Err(regex.blame(Error::usage("an entry has both `from` and `from_regex`").help("keep one")));
            }
            (None, Some(regex)) => (regex, regex.parse(Mapping::regex)?),
            (_, None) => {
                let from = section.require("from", r#""DATABASE.TABLE""#)?;
                (from, from.parse(|from| Mapping::glob(Pattern::parse(from)?))?)
            }
        };
        section.read("to", |to| to.parse(|to| mapping.send_to(Pattern::parse(to)?)))?;

        let plugins = section.items("plugins");
        if let Some(extra) = plugins.get(MAX_PLUGINS) {
            return Err(extra.must_be(&format!("a list of at most {MAX_PLUGINS} plugins")));
        }
        Ok(Self {
            plugins: plugins.iter().map(Plugin::read).collect::<Result<_>>()?,
            allow_triggers: section.read("allow_triggers", Node::boolean)?.unwrap_or(false),
            overrides: section.read("override", Node::boolean)?.unwrap_or(false),
            ..Self::new(from.string()?, mapping, from.place())
        })
    }
}

impl Plugin {
    fn read(node: &Node) -> Result<Self> {
        let malformed =
            || node.must_be(r#"a list of `{ path = "FILE.wasm" }` or `{ use = "NAME" }`, each with its `config`"#);
        if !node.value.is_table() {
            return Err(malformed());
        }
        let section = node.table(&["path", "use", "config"])?;
        let code = match (section.read("path", Node::string)?, section.read("use", Node::string)?) {
            (Some(path), None) if !path.is_empty() => PluginCode::File(node.folder().join(path)),
            (None, Some(name)) if !name.is_empty() => PluginCode::Standard(name),
            _ => return Err(malformed()),
        };
        Ok(Self { code, config: Value::Object(section.read("config", json_object)?.unwrap_or_default()) })
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin").field("code", &self.code).finish_non_exhaustive()
    }
}

fn json_object(node: &Node) -> Result<Map<String, Value>> {
    node.members()?.iter().map(|member| Ok((member.key.to_owned(), json(member)?))).collect()
}

/// The TOML parser limits the nesting.
pub(super) fn json(node: &Node) -> Result<Value> {
    let number = |number: Option<Number>| number.ok_or_else(|| node.must_be("a finite number that fits 64 bits"));
    Ok(match node.value {
        DeValue::String(_) => node.string()?.into(),
        DeValue::Integer(_) => number(whole_number(node).map(Number::from))?.into(),
        DeValue::Float(float) => number(float.as_str().parse().ok().and_then(Number::from_f64))?.into(),
        DeValue::Boolean(boolean) => (*boolean).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(_) => node.items().iter().map(json).collect::<Result<_>>()?,
        DeValue::Table(_) => json_object(node)?.into(),
    })
}

fn whole_number(node: &Node) -> Option<i64> {
    node.value.as_integer().and_then(|number| i64::from_str_radix(number.as_str(), number.radix()).ok())
}
