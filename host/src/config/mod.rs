//! `lontra.toml` and its flags, read into checked pipelines.
//!
//! An error names the file and the line, and never quotes the line: it may hold a password.

mod chain;
mod endpoint;
mod entry;
mod files;
mod node;
mod origin;
mod pipeline;
mod start;
mod tables;
#[cfg(test)]
mod tests;
mod variables;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

pub use chain::{Lookup, Plugin, PluginCode, Side};
pub use endpoint::{Endpoint, SslMode};
pub use entry::Entry;
pub use files::{Bucket, Credentials, Files, Root};
use node::Document;
pub use origin::Origin;
pub use pipeline::{DdlPolicy, Pipeline};
pub use start::Start;
pub use tables::{Followed, FollowedDatabase, Pattern, Tables, is_reserved_database};
use variables::Environment;

use crate::error::{Error, Result, printable};

const MAX_FILE_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub struct Config {
    /// Sorted by name.
    pub pipelines: Vec<Pipeline>,
}

/// One pipeline, given on the command line.
pub struct Flags {
    pub name: String,
    pub source: Vec<String>,
    pub target: String,
    pub tables: Vec<String>,
    pub start: Option<Start>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)).map_err(
            |error| {
                let help = match error.kind() {
                    io::ErrorKind::NotFound => "name the config file with `-c FILE`",
                    _ => "give `-c` a file that this user may read",
                };
                Error::usage(format!("cannot read {}: {error}", shown_path(path))).help(help)
            },
        )?;
        check_size(bytes.len(), path)?;
        let text = str::from_utf8(&bytes)
            .map_err(|_| Error::usage(format!("{} is not UTF-8 text", shown_path(path))).help("save it as UTF-8"))?;
        Self::parse(text, path)
    }

    /// `path` is shown in errors, and the paths in `text` are relative to it.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        Self::parse_in(text, path, variables::process)
    }

    fn parse_in(text: &str, path: &Path, environment: Environment) -> Result<Self> {
        check_size(text.len(), path)?;
        let document = Document::parse(text, path, environment)?;
        let root = document.root().table(&["pipelines", "api", "alerts", "cluster"])?;
        root.refuse_unless_empty(&["api", "alerts", "cluster"])?;
        let sections = root.get("pipelines").map(|pipelines| pipelines.members()).transpose()?.unwrap_or_default();
        let read = |section| {
            let pipeline = Pipeline::read(section)?;
            let origin = path.is_file().then(|| Origin::new(path.to_owned(), &section));
            Ok(Pipeline { origin: origin.transpose()?, ..pipeline })
        };
        let mut pipelines = sections.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        if pipelines.is_empty() {
            return Err(Error::usage(format!("{} has no pipeline", shown_path(path)))
                .help("add a `[pipelines.NAME]` section with `source`, `target` and `tables`"));
        }
        pipelines.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { pipelines })
    }

    pub fn from_flags(flags: Flags) -> Result<Self> {
        pipeline::check_name(&flags.name)?;
        let endpoint =
            |flag, url: &str| Endpoint::parse(url, Path::new(""), variables::process).map_err(|e| e.about(flag));
        let source = flags.source.iter().map(|url| endpoint("--source", url)).collect::<Result<_>>()?;
        let target = endpoint("--target", &flags.target)?;
        let entries = flags.tables.iter().map(|from| Entry::from_flag(from)).collect::<Result<Vec<_>>>()?;
        if entries.is_empty() {
            return Err(Error::usage("no tables are named").help("add `--tables 'DATABASE.*'`"));
        }
        let mut pipeline = Pipeline::new(flags.name, source, target, Arc::new(Tables::new(entries, Vec::new())?))?;
        pipeline.start = flags.start.unwrap_or_default();
        Ok(Self { pipelines: vec![pipeline] })
    }

    /// The named pipelines, or all of them if none is named.
    pub fn select(mut self, names: &[String]) -> Result<Vec<Pipeline>> {
        let known: Vec<&str> = self.pipelines.iter().map(|pipeline| pipeline.name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::usage(format!("there is no pipeline {}", quoted(name)))
                .help(format!("the nearest is `{}`", nearest(name, &known))));
        }
        self.pipelines.retain(|pipeline| names.is_empty() || names.contains(&pipeline.name));
        Ok(self.pipelines)
    }
}

fn check_size(bytes: usize, path: &Path) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        return Err(Error::usage(format!("{} is larger than {} MiB", shown_path(path), MAX_FILE_BYTES >> 20))
            .help("check that it is the config file, and name many tables with a pattern"));
    }
    Ok(())
}

fn shown_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// The most of a user's word that an error shows or compares.
fn clipped(word: &str) -> &str {
    &word[..word.floor_char_boundary(200)]
}

fn quoted(word: &str) -> String {
    format!("`{}`", printable(clipped(word)))
}

fn nearest<'a>(word: &str, known: &[&'a str]) -> &'a str {
    let word = clipped(word).to_lowercase();
    let likeness = |known: &str| strsim::jaro_winkler(&word, &known.to_lowercase());
    known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::usage(format!("{what} is not supported by this version"))
}
