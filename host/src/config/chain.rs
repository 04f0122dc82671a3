//! An entry's plugins: those that it lists, and the standard ones that its keys are shorthand for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde_json::{Map, Number, Value, json};
use toml::de::DeValue;

use super::node::{Node, Section};
use crate::error::Result;

const MAX_PLUGINS: usize = 64;

#[derive(Clone, PartialEq)]
pub struct Plugin {
    pub code: PluginCode,
    /// An object, with its variables expanded. It may hold secrets.
    pub config: Value,
    /// Columns that its processor may see though a later plugin withholds or masks them.
    pub grant: Vec<String>,
    pub lookups: BTreeMap<String, Lookup>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PluginCode {
    Standard(String),
    File(PathBuf),
}

#[derive(Clone, PartialEq)]
pub struct Lookup {
    /// A SELECT, with a `?` for each argument.
    pub sql: String,
    pub on: Side,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Source,
    Target,
}

/// In order: `where`, the listed plugins, `file`, `groups`, and the view.
pub(super) fn read(entry: &Section) -> Result<Vec<Plugin>> {
    let listed = entry.items("plugins");
    if let Some(extra) = listed.get(MAX_PLUGINS) {
        return Err(extra.must_be(&format!("a list of at most {MAX_PLUGINS} plugins")));
    }
    let standard = |name: &str, config| Plugin::new(PluginCode::Standard(name.into()), config);
    let mut chain = Vec::new();
    chain.extend(entry.read("where", Node::string)?.map(|text| standard("where", json!({ "predicate": text }))));
    for plugin in &listed {
        chain.push(Plugin::read(plugin)?);
    }
    let paths = entry.read("file", strings)?.filter(|paths| !paths.is_empty());
    chain.extend(paths.map(|paths| standard("file", json!({ "paths": paths }))));
    let groups = entry.read("groups", groups)?.filter(|groups| !groups.is_empty());
    chain.extend(groups.map(|groups| standard("groups", json!({ "groups": groups }))));
    let view = view(entry)?;
    chain.extend((!view.is_empty()).then(|| standard("view", view.into())));
    Ok(chain)
}

fn view(entry: &Section) -> Result<Map<String, Value>> {
    let mut view = Map::new();
    if let Some(include) = entry.get("include") {
        let columns = Some(strings(&include)?).filter(|columns| !columns.is_empty());
        view.insert("include".into(), columns.ok_or_else(|| include.must_be("a list of at least one column"))?.into());
    }
    let exclude = entry.read("exclude", strings)?.filter(|columns| !columns.is_empty());
    view.extend(exclude.map(|columns| ("exclude".into(), columns.into())));
    let renames = |node: &Node| -> Result<Map<_, _>> {
        node.members()?.iter().map(|member| Ok((member.key.to_owned(), member.string()?.into()))).collect()
    };
    let rename = entry.read("rename", renames)?.filter(|renames| !renames.is_empty());
    view.extend(rename.map(|renames| ("rename".into(), renames.into())));
    Ok(view)
}

fn groups(node: &Node) -> Result<Vec<Vec<String>>> {
    let group = |group: &Node| match group.value {
        DeValue::Array(_) => strings(group),
        _ => Err(node.must_be(r#"a list of lists of columns, such as `[["country", "city"]]`"#)),
    };
    node.items().iter().map(group).collect()
}

fn strings(node: &Node) -> Result<Vec<String>> {
    node.items().iter().map(Node::string).collect()
}

impl Plugin {
    pub fn new(code: PluginCode, config: Value) -> Self {
        Self { code, config, grant: Vec::new(), lookups: BTreeMap::new() }
    }

    fn read(node: &Node) -> Result<Self> {
        let malformed =
            || node.must_be(r#"a list of `{ path = "FILE.wasm" }` or `{ use = "NAME" }`, each with its `config`"#);
        if !node.value.is_table() {
            return Err(malformed());
        }
        let section = node.table(&["path", "use", "config", "grant", "lookups"])?;
        let code = match (section.read("path", Node::string)?, section.read("use", Node::string)?) {
            (Some(path), None) if !path.is_empty() => PluginCode::File(node.folder().join(path)),
            (None, Some(name)) if !name.is_empty() => PluginCode::Standard(name),
            _ => return Err(malformed()),
        };
        let lookups = section.read("lookups", Node::members)?.unwrap_or_default();
        Ok(Self {
            grant: section.read("grant", strings)?.unwrap_or_default(),
            lookups: lookups
                .iter()
                .map(|node| Ok((node.key.to_owned(), Lookup::read(node)?)))
                .collect::<Result<_>>()?,
            ..Self::new(code, section.read("config", json_object)?.unwrap_or_default().into())
        })
    }
}

impl Lookup {
    fn read(node: &Node) -> Result<Self> {
        let (mut text, mut on) = (*node, None);
        if node.value.is_table() {
            let section = node.table(&["sql", "on"])?;
            text = section.require("sql", r#""SELECT …""#)?;
            on = section.read("on", |on| on.choice(&[("source", Side::Source), ("target", Side::Target)]))?;
        }
        let sql = text.string()?;
        let first_word = sql.split(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty());
        if !first_word.is_some_and(|word| ["select", "with"].iter().any(|verb| word.eq_ignore_ascii_case(verb))) {
            return Err(text.must_be("a SELECT statement, with a `?` for each argument"));
        }
        Ok(Self { sql, on: on.unwrap_or(Side::Source) })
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

pub(super) fn whole_number(node: &Node) -> Option<i64> {
    node.value.as_integer().and_then(|number| i64::from_str_radix(number.as_str(), number.radix()).ok())
}
