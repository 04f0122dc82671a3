//! One `[pipelines.NAME]` section.

use std::sync::Arc;

use bytesize::ByteSize;

use super::node::Node;
use super::tables::Pattern;
use super::{Endpoint, Entry, Files, Origin, PluginCode, Start, Tables, quoted};
use crate::error::{Error, Result};

const KEYS: &[&str] = &[
    "source",
    "target",
    "tables",
    "start",
    "skip",
    "lanes",
    "split_transactions",
    "memory",
    "read_rate",
    "ddl",
    "on_error",
    "home",
    "files",
];
const DEFAULT_LANES: usize = 4;
const MAX_LANES: u64 = 64;
const MAX_SOURCES: usize = 64;
const DEFAULT_MEMORY: usize = 256 << 20;
const MEMORY: std::ops::RangeInclusive<u64> = 8 << 20..=1 << 40;

#[derive(Clone, Debug)]
pub struct Pipeline {
    /// One to 64 of `A-Z a-z 0-9 _ -`.
    pub name: String,
    /// The servers to fail over between: at least one.
    pub source: Vec<Endpoint>,
    pub target: Endpoint,
    pub start: Start,
    /// `None` is automatic.
    pub lanes: Option<usize>,
    /// One transaction's rows may be spread over lanes.
    pub split_transactions: bool,
    /// The budget in bytes for changes in flight.
    pub memory: usize,
    /// The most rows a second that a copy or a comparison reads from the source.
    pub read_rate: Option<u64>,
    pub ddl: DdlPolicy,
    pub tables: Arc<Tables>,
    pub files: Option<Files>,
    /// `None` if it came from flags or a pipe, which cannot be read again.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DdlPolicy {
    #[default]
    Apply,
    Pause,
    Ignore,
}

impl Pipeline {
    /// With every other setting at its default.
    pub(super) fn new(name: String, source: Vec<Endpoint>, target: Endpoint, tables: Arc<Tables>) -> Result<Self> {
        if !(1..=MAX_SOURCES).contains(&source.len()) {
            return Err(Error::usage(format!("pipeline `{name}` has {} sources", source.len()))
                .help(format!("give it one URL, or up to {MAX_SOURCES} to fail over between")));
        }
        if source.iter().any(|source| source.is_same_server(&target))
            && let Some(entry) = tables.entry_onto_itself()?
        {
            let from = quoted(&entry.from);
            return Err(Error::usage(format!(
                "{target} is both source and target, so {from} would be written onto itself"
            ))
            .about(&entry.place)
            .help("point `target` at another server, or give the entry a `to` in another database"));
        }
        let (start, ddl) = Default::default();
        Ok(Self {
            name,
            source,
            target,
            start,
            lanes: None,
            split_transactions: false,
            memory: DEFAULT_MEMORY,
            read_rate: None,
            ddl,
            tables,
            files: None,
            origin: None,
        })
    }

    pub(super) fn read(node: Node) -> Result<Self> {
        check_name(node.key).map_err(|error| node.blame(error))?;
        if !node.value.is_table() {
            return Err(node
                .blame(Error::usage(format!("`{}` is not a pipeline", node.key)))
                .help("give each pipeline a section of its own, with a name: `[pipelines.NAME]`"));
        }
        let section = node.table(KEYS)?;
        section.refuse_unless("home", |home| Ok(!home.boolean()?))?;
        section.refuse_unless("on_error", |policy| policy.choice(&[("pause", true), ("park", false)]))?;

        let url = r#""mysql://USER:${PASSWORD}@HOST:3306""#;
        let endpoint = |url: &Node| url.template(|text, environment| Endpoint::parse(text, url.folder(), environment));
        let source = section.require("source", url)?.items().iter().map(endpoint).collect::<Result<_>>()?;
        let target = endpoint(&section.require("target", url)?)?;

        let entries = section.items("tables").iter().map(Entry::read).collect::<Result<Vec<_>>>()?;
        if entries.is_empty() {
            return Err(node
                .blame(Error::usage(format!("pipeline `{}` has no tables", node.key)))
                .help(format!("add `[[pipelines.{}.tables]]` with `from = \"DATABASE.*\"`", node.key)));
        }
        let skip = section.items("skip").iter().map(|skip| skip.parse(Pattern::parse)).collect::<Result<_>>()?;

        let mut pipeline = Self::new(node.key.to_owned(), source, target, Arc::new(Tables::new(entries, skip)?))?;
        let policies = [("apply", DdlPolicy::Apply), ("pause", DdlPolicy::Pause), ("ignore", DdlPolicy::Ignore)];
        pipeline.ddl = section.read("ddl", |ddl| ddl.choice(&policies))?.unwrap_or_default();
        pipeline.start = section.read("start", Start::read)?.unwrap_or_default();
        pipeline.lanes = section.read("lanes", lanes)?.flatten();
        pipeline.split_transactions = section.read("split_transactions", Node::boolean)?.unwrap_or(false);
        pipeline.memory = section.read("memory", memory)?.unwrap_or(DEFAULT_MEMORY);
        pipeline.files = section.read("files", Files::read)?.flatten();
        let names_files =
            |entry: &&Entry| entry.plugins.iter().any(|it| it.code == PluginCode::Standard("file".into()));
        if let Some(entry) = pipeline.tables.entries().iter().find(names_files).filter(|_| pipeline.files.is_none()) {
            return Err(Error::usage(format!("{} has `file`, but its pipeline has no `files`", quoted(&entry.from)))
                .about(&entry.place)
                .help(r#"add `files = { from = "…", to = "…" }` to the pipeline"#));
        }
        pipeline.read_rate = section.read("read_rate", |rate| rate.integer(1..=1_000_000_000))?;
        Ok(pipeline)
    }

    pub fn lanes(&self) -> usize {
        self.lanes.unwrap_or(DEFAULT_LANES)
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    {
        return Ok(());
    }
    Err(Error::usage(format!("{} cannot name a pipeline", quoted(name)))
        .help("use 1 to 64 of A-Z, a-z, 0-9, `_` and `-`"))
}

fn lanes(node: &Node) -> Result<Option<usize>> {
    node.choice(&[("automatic", None)]).or_else(|_| Ok(Some(node.integer(1..=MAX_LANES)? as usize)))
}

fn memory(node: &Node) -> Result<usize> {
    let bytes = if node.value.is_str() {
        node.string()?.trim().parse().ok().map(|size: ByteSize| size.as_u64())
    } else {
        node.integer(MEMORY).ok()
    };
    let bytes = bytes.filter(|bytes| MEMORY.contains(bytes)).and_then(|bytes| bytes.try_into().ok());
    bytes.ok_or_else(|| node.must_be(r#"a size from "8MiB" to "1TiB", such as "256MiB""#))
}
