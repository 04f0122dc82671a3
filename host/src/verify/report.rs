//! What a comparison says of one table. It holds no value but keys, as the plugins leave them.

use serde::Serialize;

use crate::change::TableName;
use crate::error::Error;

/// The most rows of one table that are listed for each kind of difference.
const EXAMPLES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Equal,
    Different,
    /// Something stands in the way for now.
    Unjudged,
    /// A processor writes it, so the source does not say what it should hold.
    Exempt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Missing,
    Extra,
    Different,
    /// Several rows of the source have this key on the target.
    Duplicate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub missing: u64,
    pub extra: u64,
    pub different: u64,
    pub duplicate: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub kind: Kind,
    /// Each key column's value as text, or null where it is not shown.
    pub key: serde_json::Map<String, serde_json::Value>,
    /// Those that differ.
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TableReport {
    #[serde(rename = "table", serialize_with = "as_text")]
    pub target: TableName,
    #[serde(serialize_with = "all_as_text")]
    pub sources: Vec<TableName>,
    pub verdict: Verdict,
    /// Why it is not judged, or cannot be repaired.
    pub reason: Option<Error>,
    /// Of the source, after any filter.
    pub rows: u64,
    /// Those of them that were found equal by the servers' checksums.
    pub checksummed: u64,
    /// Rows that differ only by changes that were still on their way.
    pub behind: u64,
    #[serde(flatten)]
    pub found: Counts,
    pub examples: Vec<Example>,
    /// What was found before a repair.
    pub repaired: Option<Counts>,
}

pub fn dotted(name: &TableName) -> String {
    format!("{}.{}", name.database, name.table)
}

fn as_text<S: serde::Serializer>(name: &TableName, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&dotted(name))
}

fn all_as_text<S: serde::Serializer>(names: &[TableName], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(names.iter().map(dotted))
}

impl TableReport {
    pub(super) fn new(target: TableName, sources: Vec<TableName>) -> Self {
        Self {
            target,
            sources,
            verdict: Verdict::Equal,
            reason: None,
            rows: 0,
            checksummed: 0,
            behind: 0,
            found: Counts::default(),
            examples: Vec::new(),
            repaired: None,
        }
    }

    pub(super) fn give_up(&mut self, reason: Error) {
        (self.verdict, self.reason) = (Verdict::Unjudged, Some(reason));
    }

    /// Returns whether there is room for an example of that kind.
    pub(super) fn count(&mut self, kind: Kind, rows: u64) -> bool {
        self.verdict = Verdict::Different;
        let count = match kind {
            Kind::Missing => &mut self.found.missing,
            Kind::Extra => &mut self.found.extra,
            Kind::Different => &mut self.found.different,
            Kind::Duplicate => &mut self.found.duplicate,
        };
        *count += rows;
        *count <= EXAMPLES as u64
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} missing, {} extra, {} different", self.missing, self.extra, self.different)?;
        if self.duplicate > 0 { write!(f, ", {} held twice by the source", self.duplicate) } else { Ok(()) }
    }
}
