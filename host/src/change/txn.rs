//! Transaction ids, and sets of them in the notation of GTIDs.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use rangemap::RangeSet;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Names a transaction. Ids do not say which of two transactions came first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TxnId {
    pub series: Series,
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Series {
    Gtid {
        server: [u8; 16],
        tag: Tag,
    },
    MariaDb {
        domain: u32,
        server: u32,
    },
    /// Without GTIDs, transactions are numbered by their offset in this binlog file.
    File {
        index: u64,
    },
}

/// The tag of a GTID, padded with zeros. Most have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tag([u8; 32]);

impl TxnId {
    /// In its server's notation. A transaction that is known by its place has none.
    pub fn gtid(&self) -> Option<String> {
        match self.series {
            Series::Gtid { .. } => Some(format!("{}:{}", self.series, self.number)),
            Series::MariaDb { .. } => Some(format!("{}-{}", self.series, self.number)),
            Series::File { .. } => None,
        }
    }
}

impl Tag {
    pub fn new(text: &[u8]) -> Option<Self> {
        let mut tag = Self::default();
        tag.0.get_mut(..text.len())?.copy_from_slice(text);
        tag.0.make_ascii_lowercase();
        text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(tag)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0[..self.0.iter().position(|&byte| byte == 0).unwrap_or(self.0.len())]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TxnSet(BTreeMap<Series, RangeSet<u64>>);

impl TxnSet {
    pub fn insert(&mut self, id: TxnId) {
        self.insert_range(id.series, id.number..id.number.saturating_add(1));
    }

    pub fn insert_range(&mut self, series: Series, numbers: Range<u64>) {
        if !numbers.is_empty() {
            self.0.entry(series).or_default().insert(numbers);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.ranges().for_each(|(series, numbers)| self.insert_range(series, numbers));
    }

    pub fn contains(&self, id: &TxnId) -> bool {
        self.0.get(&id.series).is_some_and(|numbers| numbers.contains(&id.number))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn series(&self) -> impl ExactSizeIterator<Item = (&Series, &RangeSet<u64>)> {
        self.0.iter()
    }

    pub fn ranges(&self) -> impl Iterator<Item = (Series, Range<u64>)> {
        self.0.iter().flat_map(|(series, numbers)| numbers.iter().map(|range| (*series, range.clone())))
    }

    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        let mut rest = Self::default();
        for (series, numbers) in self.ranges() {
            match other.0.get(&series) {
                Some(taken) => taken.gaps(&numbers).for_each(|gap| rest.insert_range(series, gap)),
                None => rest.insert_range(series, numbers),
            }
        }
        rest
    }

    /// Reads MySQL's `uuid:1-5:7:tag:1,uuid:3`.
    pub fn parse_gtids(text: &str) -> Option<Self> {
        let mut set = Self::default();
        for member in text.split(',').map(str::trim).filter(|member| !member.is_empty()) {
            let (server, parts) = member.split_once(':')?;
            let server = Uuid::try_parse(server.trim()).ok()?.into_bytes();
            let mut tag = Tag::default();
            for part in parts.split(':').map(str::trim) {
                if part.starts_with(|c: char| c.is_ascii_digit()) {
                    let (first, last) = part.split_once('-').unwrap_or((part, part));
                    let (first, last): (u64, u64) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
                    (1..=last).contains(&first).then_some(())?;
                    set.insert_range(Series::Gtid { server, tag }, first..last.checked_add(1)?);
                } else {
                    tag = Tag::new(part.as_bytes()).filter(|_| !part.is_empty())?;
                }
            }
        }
        Some(set)
    }
}

impl FromIterator<TxnId> for TxnSet {
    fn from_iter<I: IntoIterator<Item = TxnId>>(ids: I) -> Self {
        let mut set = Self::default();
        let mut ids = ids.into_iter().peekable();
        while let Some(first) = ids.next() {
            let mut end = first.number.saturating_add(1);
            while ids.next_if(|id| id.number == end && id.series == first.series).is_some() {
                end = end.saturating_add(1);
            }
            set.insert_range(first.series, first.number..end);
        }
        set
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Series::Gtid { server, tag } if tag.as_bytes().is_empty() => write!(f, "{}", Uuid::from_bytes(*server)),
            Series::Gtid { server, tag } => {
                write!(f, "{}:{}", Uuid::from_bytes(*server), tag.as_bytes().escape_ascii())
            }
            Series::MariaDb { domain, server } => write!(f, "{domain}-{server}"),
            Series::File { index } => write!(f, "file {index}"),
        }
    }
}

impl fmt::Display for TxnSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (nth, (series, numbers)) in self.0.iter().enumerate() {
            write!(f, "{}{series}", if nth == 0 { "" } else { "," })?;
            for range in numbers.iter() {
                match range.end - range.start {
                    1 => write!(f, ":{}", range.start)?,
                    _ => write!(f, ":{}-{}", range.start, range.end - 1)?,
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

    #[test]
    fn gtid_sets_are_read_as_the_server_prints_them() {
        let set = TxnSet::parse_gtids(&format!("{}:1-5:7:Tag_1:2,\n{A}:6", A.to_uppercase())).unwrap();
        assert_eq!(set.to_string(), format!("{A}:1-7,{A}:tag_1:2"));
        assert!(TxnSet::parse_gtids("").unwrap().is_empty());
    }

    #[test]
    fn malformed_gtid_sets_are_refused() {
        for tail in ["", ":", ":0", ":5-3", ":1-", ":a b:1", ":1-18446744073709551615"] {
            assert_eq!(TxnSet::parse_gtids(&format!("{A}{tail}")), None, "{tail}");
        }
    }

    #[test]
    fn a_difference_keeps_the_gaps() {
        let set = |text: &str| TxnSet::parse_gtids(&format!("{A}:{text}")).unwrap();
        assert_eq!(set("1-9:t:1").without(&set("2-3:9-20")), set("1:4-8:t:1"));
    }
}
