//! What the sightings of one key, and the changes to it, amount to.

use super::digest::UNKNOWN;
use super::pile::{Entry, Subject};
use super::{Comparison, Fact, Pair, Record};
use crate::error::Result;
use crate::verify::{Example, Kind};

pub enum Finding {
    Same,
    /// The sides differ by no more than the changes that were on their way.
    Behind,
    Wrong(Wrong),
}

pub struct Wrong {
    kind: Kind,
    rows: u64,
    /// The fields that differ.
    fields: Vec<usize>,
}

/// A shard may lack a column that the others have.
pub fn differing<'a>(source: &'a [u64], target: &'a [u64]) -> impl Iterator<Item = usize> + 'a {
    (0..source.len()).filter(|&field| source[field] != UNKNOWN && source[field] != target[field])
}

pub fn judge(pair: &Pair, entry: &Entry) -> Finding {
    let wrong = |kind, rows, fields| Finding::Wrong(Wrong { kind, rows, fields });
    let has_changed = entry.changes > 0;
    if pair.key.is_empty() {
        // Each change adds or removes one row with these values.
        let unexplained = entry.sources.abs_diff(entry.targets).saturating_sub(entry.changes);
        return match entry.sources.cmp(&entry.targets) {
            std::cmp::Ordering::Equal => Finding::Same,
            std::cmp::Ordering::Less if pair.shared => Finding::Same,
            _ if unexplained == 0 => Finding::Behind,
            std::cmp::Ordering::Less => wrong(Kind::Extra, unexplained, Vec::new()),
            std::cmp::Ordering::Greater => wrong(Kind::Missing, unexplained, Vec::new()),
        };
    }
    match (&entry.source, &entry.target) {
        // A row that moves while a table is read can be met twice, or not at all.
        _ if has_changed && entry.sources.max(entry.targets) > 1 => Finding::Behind,
        _ if entry.sources > 1 => wrong(Kind::Duplicate, 1, Vec::new()),
        (Some(source), Some(target)) => {
            let mut fields: Vec<usize> = differing(&source.digests, &target.digests).collect();
            let is_same = fields.is_empty();
            fields.retain(|&field| !entry.explained[field]);
            match fields.is_empty() {
                true if is_same => Finding::Same,
                true => Finding::Behind,
                false => wrong(Kind::Different, 1, fields),
            }
        }
        (Some(_), None) if entry.comes_or_goes || (has_changed && !pair.is_read_by_key) => Finding::Behind,
        (Some(_), None) => wrong(Kind::Missing, 1, Vec::new()),
        (None, _) if pair.shared => Finding::Same,
        (None, _) if has_changed => Finding::Behind,
        (None, _) => wrong(Kind::Extra, 1, Vec::new()),
    }
}

impl Comparison {
    /// Reports a confirmed difference, and keeps what a repair needs of it.
    pub(super) fn note(&mut self, subject: Subject, entry: Entry, Wrong { kind, rows, fields }: Wrong) -> Result<()> {
        let pair = &self.pairs[subject.pair];
        let report = self.reports.get_mut(pair.name()).expect("every pair has a report");
        if report.count(kind, rows) && !pair.key.is_empty() {
            let columns = fields.iter().map(|&field| pair.fields[field].column.name.clone()).collect();
            report.examples.push(Example { kind, key: pair.show_key(&subject.key, kind == Kind::Extra), columns });
        }

        let source = entry.source.filter(|row| row.locator.is_some() && pair.feeds[row.feed].takes_single_rows());
        let target = entry.target.filter(|row| row.locator.is_some() && !pair.key.is_empty());
        let record = |fact| Record { subject: subject.clone(), fact };
        // Removing a row would lose what only the target has of it.
        let may_be_in_the_way =
            fields.iter().any(|&field| pair.fields[field].unique) && !pair.shared && !pair.has_other_columns;
        match (kind, source, target) {
            (Kind::Duplicate, ..) => {}
            (Kind::Extra, _, Some(target)) => self.removals.push(&record(Fact::Target(target)))?,
            (Kind::Missing | Kind::Different, Some(source), target) => {
                let source = record(Fact::Source(source));
                self.rewrites.push(&source)?;
                if let Some(target) = target.filter(|_| may_be_in_the_way) {
                    self.removals.push(&source)?;
                    self.removals.push(&record(Fact::Target(target)))?;
                }
            }
            _ => drop(self.refills.insert(subject.pair)),
        }
        Ok(())
    }
}
