//! One `[[pipelines.NAME.tables]]` entry.

use super::chain::{self, Plugin, whole_number};
use super::node::{Node, Section};
use super::tables::{Mapping, Pattern};
use crate::change::{Rules, TableName};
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

#[derive(Debug)]
pub struct Entry {
    /// `from` or `from_regex`, as typed.
    pub from: String,
    /// The table, if `from` has no wildcard.
    pub exact: Option<TableName>,
    /// In the order in which they run, with the standard ones that its other keys stand for.
    pub plugins: Vec<Plugin>,
    pub rules: Rules,
    /// It may take tables away from another entry's plugins.
    pub(super) overrides: bool,
    pub(super) mapping: Mapping,
    /// Where it was typed, for errors.
    pub(super) place: String,
}

impl Entry {
    fn new(from: String, mapping: Mapping, place: String) -> Self {
        let exact = mapping.exact_source();
        Self { from, exact, plugins: Vec::new(), rules: Rules::default(), overrides: false, mapping, place }
    }

    /// Every table, through one plugin.
    pub(super) fn through(plugin: Plugin) -> Result<Self> {
        Ok(Self { plugins: vec![plugin], ..Self::from_flag("*.*")? })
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

        Ok(Self {
            plugins: chain::read(&section)?,
            rules: rules(&section)?,
            overrides: section.read("override", Node::boolean)?.unwrap_or(false),
            ..Self::new(from.string()?, mapping, from.place())
        })
    }
}

fn rules(section: &Section) -> Result<Rules> {
    let usual = Rules::default();
    let weight = |node: &Node| whole_number(node).ok_or_else(|| node.must_be("a whole number"));
    Ok(Rules {
        allow_triggers: section.read("allow_triggers", Node::boolean)?.unwrap_or(usual.allow_triggers),
        weight: section.read("weight", weight)?.unwrap_or(usual.weight),
        whole_rows: (section.read("write", |write| write.choice(&[("changed", false), ("row", true)]))?)
            .unwrap_or(usual.whole_rows),
        merges: section.read("merge", Node::boolean)?.unwrap_or(usual.merges),
        shared: section.read("shared", Node::boolean)?.unwrap_or(usual.shared),
    })
}
