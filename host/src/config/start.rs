//! Where a pipeline with no checkpoint begins.

use std::path::Path;
use std::str::FromStr;

use toml::de::DeValue;

use super::node::{Document, Node};
use super::variables;
use crate::error::{Error, Result};

/// Every binlog file opens with four magic bytes.
const FIRST_OFFSET: u64 = 4;
const FORMS: &str = r#""copy", "now", "earliest", { gtid = "…" }, { file = "…", offset = 4 } or { time = "…" }"#;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Start {
    #[default]
    Copy,
    Now,
    Earliest,
    /// The transactions to pass over, with no white space.
    Gtid(String),
    File {
        file: String,
        offset: u64,
    },
    Time(jiff::Timestamp),
}

impl Start {
    pub(super) fn read(node: &Node) -> Result<Self> {
        if node.value.is_str() {
            return node.parse(Self::from_words);
        }
        if !node.value.is_table() {
            return Err(node.must_be(FORMS));
        }
        let section = node.table(&["gtid", "file", "offset", "time"])?;
        match ["gtid", "file", "offset", "time"].map(|key| section.get(key)) {
            [Some(set), None, None, None] => set.parse(Self::gtid),
            [None, Some(file), Some(offset), None] => {
                let offset = offset.integer(FIRST_OFFSET..=i64::MAX as u64)?;
                file.parse(|file| Self::file(file, offset))
            }
            [None, None, None, Some(time)] => match time.value {
                DeValue::Datetime(bare) => Self::time(&bare.to_string()).map_err(|error| time.blame(error)),
                _ => time.parse(Self::time),
            },
            _ => Err(node.must_be(FORMS)),
        }
    }

    fn from_words(text: &str) -> Result<Self> {
        let unknown = || {
            Error::usage("this is not a start")
                .help("use copy, now, earliest, gtid:SET, file:NAME:OFFSET or time:2026-01-31T09:00:00Z")
        };
        let (kind, detail) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        match (kind.to_ascii_lowercase().as_str(), detail) {
            ("copy", "") => Ok(Self::Copy),
            ("now", "") => Ok(Self::Now),
            ("earliest", "") => Ok(Self::Earliest),
            ("gtid", set) => Self::gtid(set),
            ("time", time) => Self::time(time),
            ("file", position) => {
                let (file, offset) = position.rsplit_once(':').ok_or_else(unknown)?;
                Self::file(file, offset.parse().map_err(|_| unknown())?)
            }
            _ => Err(unknown()),
        }
    }

    /// Only the source can say which server's syntax the set must follow.
    fn gtid(set: &str) -> Result<Self> {
        // The `mysql` client prints the line breaks of a long set as `\n`.
        let set: String = set.replace("\\n", "").split_whitespace().collect();
        if set.is_empty() || !set.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-:,_".contains(&byte)) {
            return Err(Error::usage("this is not a GTID set")
                .help("copy it from `SELECT @@gtid_executed`, or start from `earliest` to pass over nothing"));
        }
        Ok(Self::Gtid(set))
    }

    fn file(file: &str, offset: u64) -> Result<Self> {
        if file.is_empty() || file.contains(char::is_control) || offset < FIRST_OFFSET {
            return Err(Error::usage("this is not a binlog position")
                .help("give a name from `SHOW BINARY LOGS` and an offset of 4 or more"));
        }
        Ok(Self::File { file: file.to_owned(), offset })
    }

    fn time(time: &str) -> Result<Self> {
        time.trim().parse().map(Self::Time).map_err(|_| {
            Error::usage("this is not a time with a zone")
                .help("write it as 2026-01-31T09:00:00Z or 2026-01-31T17:00:00+08:00")
        })
    }
}

/// The command line's forms, and the file's.
impl FromStr for Start {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if !text.trim_start().starts_with(['{', '"']) {
            return Self::from_words(text);
        }
        let line = format!("start = {text}");
        let document = Document::parse(&line, Path::new("start"), variables::process)?;
        Self::read(&document.root().table(&["start"])?.require("start", FORMS)?)
    }
}
