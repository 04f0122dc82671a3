//! Keeps any number of records in unnamed files, and gathers those of each key in bounded memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufReader, BufWriter, Seek, Write};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::digest::ANY;
use crate::copy::Key;
use crate::error::{Error, Result};

/// A pile that is too large to gather is divided into this many.
const WAYS: u64 = 64;

/// A row, by the target's key. Where there is none, all its values are its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub pair: usize,
    pub key: Bytes,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub subject: Subject,
    pub fact: Fact,
}

#[derive(Serialize, Deserialize)]
pub enum Fact {
    Source(Sighting),
    Target(Sighting),
    /// One image of a change. These come after all sightings.
    Change {
        digests: Vec<u64>,
        comes_or_goes: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Sighting {
    /// Which of the pair's source tables it is from.
    pub feed: usize,
    /// One for each field.
    pub digests: Vec<u64>,
    /// What finds it again on its own side.
    pub locator: Option<Key>,
}

/// All the records of one subject.
#[derive(Default)]
pub struct Entry {
    pub source: Option<Sighting>,
    pub target: Option<Sighting>,
    pub sources: u64,
    pub targets: u64,
    pub changes: u64,
    /// A change has given a row this key, or taken it away.
    pub comes_or_goes: bool,
    /// For each field, whether the source has had the target's value.
    pub explained: Vec<bool>,
}

#[derive(Default)]
pub struct Pile {
    file: Option<BufWriter<File>>,
    count: u64,
}

pub struct Parts {
    piles: Vec<Pile>,
    budget: usize,
}

fn disk(error: impl std::fmt::Display) -> Error {
    Error::setup(format!("cannot keep the rows that differ in a temporary file: {error}"))
        .help("set TMPDIR to a folder with room")
}

impl Record {
    /// About the bytes that it takes in memory. A locator is taken to be as long as the key.
    pub fn weight(&self) -> usize {
        let (Fact::Source(Sighting { digests, .. })
        | Fact::Target(Sighting { digests, .. })
        | Fact::Change { digests, .. }) = &self.fact;
        2 * (size_of::<Entry>() + self.subject.key.len()) + size_of_val(digests.as_slice())
    }
}

impl Entry {
    fn add(&mut self, fact: Fact) {
        match fact {
            Fact::Source(row) => (self.source, self.sources) = (Some(row), self.sources + 1),
            Fact::Target(row) => {
                self.explained = vec![false; row.digests.len()];
                (self.target, self.targets) = (Some(row), self.targets + 1);
            }
            Fact::Change { digests, comes_or_goes } => {
                self.changes += 1;
                self.comes_or_goes |= comes_or_goes;
                let held = self.target.iter().flat_map(|row| &row.digests);
                for ((explained, &held), had) in self.explained.iter_mut().zip(held).zip(digests) {
                    *explained |= had == held || had == ANY;
                }
            }
        }
    }
}

impl Pile {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn push(&mut self, record: &Record) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(BufWriter::new(tempfile::tempfile().map_err(disk)?)),
        };
        self.count += 1;
        rmp_serde::encode::write(file, record).map_err(disk)
    }

    /// In the order of their pushing. Push no more after this.
    pub fn records(&mut self) -> Result<impl Iterator<Item = Result<Record>>> {
        if let Some(file) = &mut self.file {
            file.flush().and_then(|()| file.rewind()).map_err(disk)?;
        }
        let mut reader = self.file.as_ref().map(|file| BufReader::new(file.get_ref()));
        Ok((0..self.count).filter_map(move |_| Some(rmp_serde::from_read(reader.as_mut()?).map_err(disk))))
    }

    /// Each part weighs at most `budget`.
    pub fn sift(self, budget: usize) -> Parts {
        Parts { piles: vec![self], budget }
    }

    /// `None` if it weighs too much. Changes to rows that were not sighted are passed over.
    fn gather(&mut self, budget: usize) -> Result<Option<BTreeMap<Subject, Entry>>> {
        let (mut entries, mut weight) = (BTreeMap::<Subject, Entry>::new(), 0);
        for record in self.records()? {
            let record = record?;
            if let Some(entry) = entries.get_mut(&record.subject) {
                entry.add(record.fact);
            } else if !matches!(record.fact, Fact::Change { .. }) {
                weight += 2 * record.weight();
                if weight > budget && !entries.is_empty() {
                    return Ok(None);
                }
                entries.entry(record.subject).or_default().add(record.fact);
            }
        }
        Ok(Some(entries))
    }
}

impl Parts {
    pub fn next_part(&mut self) -> Result<Option<BTreeMap<Subject, Entry>>> {
        while let Some(mut pile) = self.piles.pop() {
            if let Some(entries) = pile.gather(self.budget)? {
                return Ok(Some(entries));
            }
            let (first, hasher) = (self.piles.len(), RandomState::new());
            self.piles.extend((0..WAYS).map(|_| Pile::default()));
            for record in pile.records()? {
                let record = record?;
                self.piles[first + (hasher.hash_one(&record.subject) % WAYS) as usize].push(&record)?;
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_gathered_whole_within_the_budget() {
        let (mut pile, keys) = (Pile::default(), 3000u64);
        let subject = |key: u64| Subject { pair: 0, key: key.to_be_bytes().to_vec().into() };
        let row = |digest| Sighting { feed: 0, digests: vec![digest], locator: None };
        let facts: [fn(Sighting) -> Fact; 3] =
            [Fact::Source, Fact::Target, |row| Fact::Change { digests: row.digests, comes_or_goes: false }];
        for (nth, fact) in facts.into_iter().enumerate() {
            for key in 0..if nth == 2 { 2 * keys } else { keys } {
                pile.push(&Record { subject: subject(key), fact: fact(row(key + 2)) }).unwrap();
            }
        }
        let (mut parts, mut seen) = (pile.sift(20_000), 0);
        while let Some(part) = parts.next_part().unwrap() {
            assert!(part.len() < 40);
            assert!(part.values().all(|it| (it.sources, it.targets, it.changes) == (1, 1, 1) && it.explained[0]));
            seen += part.len() as u64;
        }
        assert_eq!(seen, keys);
    }
}
