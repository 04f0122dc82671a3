//! How far a source has been read.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Series, TxnId, TxnSet};
use crate::error::printable;

/// A point between two transactions. It can say whether it contains a transaction, and has no total order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Decides what is contained only where there are no GTIDs.
    pub place: Place,
    pub gtids: Option<Gtids>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: Arc<BinlogFile>,
    pub offset: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BinlogFile {
    /// The identity of the server that wrote it.
    pub server: String,
    pub name: String,
    /// Tells it from a file of the same name after a reset. Unknown until the file has been opened.
    pub created: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gtids {
    MySql(TxnSet),
    /// The last id from each server in each domain, the most recent last.
    MariaDb(Vec<TxnId>),
}

impl BinlogFile {
    pub fn index(&self) -> u64 {
        self.name.rsplit('.').next().and_then(|suffix| suffix.parse().ok()).unwrap_or(0)
    }
}

impl Place {
    /// The id that a transaction starting here has without GTIDs.
    pub fn txn_id(&self) -> TxnId {
        TxnId { series: Series::File { index: self.file.index() }, number: self.offset }
    }

    pub fn is_before(&self, other: &Self) -> bool {
        (self.file.index(), self.offset) < (other.file.index(), other.offset)
    }
}

fn last_of_each_domain(latest: &[TxnId]) -> impl Iterator<Item = TxnId> {
    let by_domain = latest.iter().filter_map(|id| match id.series {
        Series::MariaDb { domain, .. } => Some((domain, *id)),
        _ => None,
    });
    by_domain.collect::<BTreeMap<_, _>>().into_values()
}

impl Gtids {
    /// Reads MariaDB's `0-1-100,1-2-7`.
    pub fn parse_mariadb(text: &str) -> Option<Self> {
        let id = |member: &str| {
            let mut parts = member.splitn(3, '-');
            let series = Series::MariaDb { domain: parts.next()?.parse().ok()?, server: parts.next()?.parse().ok()? };
            Some(TxnId { series, number: parts.next()?.parse().ok()? })
        };
        let members = text.split(',').map(str::trim).filter(|member| !member.is_empty());
        members.map(id).collect::<Option<_>>().map(Gtids::MariaDb)
    }

    pub fn parse(text: &str, mariadb: bool) -> Option<Self> {
        if mariadb { Self::parse_mariadb(text) } else { TxnSet::parse_gtids(text).map(Gtids::MySql) }
    }

    pub fn add(&mut self, id: TxnId) {
        match self {
            Gtids::MySql(set) => set.insert(id),
            Gtids::MariaDb(latest) => {
                latest.retain(|known| known.series != id.series);
                latest.push(id);
            }
        }
    }

    /// What another must have to be as far along. On MariaDB that is the last id of each domain: a server that was
    /// loaded from a backup, or a position typed by hand, does not list the domain's earlier writers.
    pub fn frontier(&self) -> TxnSet {
        match self {
            Gtids::MySql(set) => set.clone(),
            Gtids::MariaDb(latest) => last_of_each_domain(latest).collect(),
        }
    }

    fn to_set(&self) -> TxnSet {
        match self {
            Gtids::MySql(set) => set.clone(),
            Gtids::MariaDb(latest) => latest.iter().fold(TxnSet::default(), |mut set, id| {
                set.insert_range(id.series, 1..id.number.saturating_add(1));
                set
            }),
        }
    }
}

impl Position {
    pub fn contains(&self, id: &TxnId) -> bool {
        match (&self.gtids, id.series) {
            (Some(Gtids::MySql(set)), _) => set.contains(id),
            (Some(Gtids::MariaDb(latest)), _) => {
                latest.iter().any(|last| last.series == id.series && last.number >= id.number)
            }
            (None, Series::File { index }) => (index, id.number) < (self.place.file.index(), self.place.offset),
            (None, _) => false,
        }
    }

    /// Whether it contains every transaction that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match (&self.gtids, &other.gtids) {
            (Some(ours), Some(theirs)) => theirs.frontier().without(&ours.to_set()).is_empty(),
            _ => !self.place.is_before(&other.place),
        }
    }

    /// Those of `txns` that it does not contain.
    pub fn outside(&self, txns: &TxnSet) -> TxnSet {
        if let Some(gtids) = &self.gtids {
            return txns.without(&gtids.to_set());
        }
        let ids = txns.ranges().flat_map(|(series, numbers)| numbers.map(move |number| TxnId { series, number }));
        ids.filter(|id| !self.contains(id)).collect()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", printable(&self.file.name), self.offset)
    }
}

/// In the notation that the source accepts as a start.
impl fmt::Display for Gtids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let latest = match self {
            Gtids::MySql(set) => return set.fmt(f),
            Gtids::MariaDb(latest) => latest,
        };
        let ids: Vec<_> = last_of_each_domain(latest).map(|id| format!("{}-{}", id.series, id.number)).collect();
        f.write_str(&ids.join(","))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.gtids {
            None => self.place.fmt(f),
            Some(gtids) if self.place.file.name.is_empty() => write!(f, "GTID {gtids}"),
            Some(gtids) => write!(f, "{} (GTID {gtids})", self.place),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mariadb(text: &str) -> Position {
        Position { place: Place::default(), gtids: Gtids::parse(text, true) }
    }

    #[test]
    fn a_mariadb_position_is_as_far_as_the_last_id_of_each_domain() {
        let head = mariadb("0-1-100,0-2-200,1-1-5");
        assert_eq!(head.to_string(), "GTID 0-2-200,1-1-5");
        assert!(mariadb("0-2-200,1-1-5").covers(&head));
        assert!(!mariadb("0-2-199,1-1-5").covers(&head));
        assert!(!mariadb("0-1-300,1-1-5").covers(&head));
        assert!(!mariadb("0-2-200").covers(&head));
    }
}
