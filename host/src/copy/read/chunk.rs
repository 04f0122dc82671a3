//! One read of a job's rows, in the order of their key.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Layout, Reader};
use crate::change::{ColumnType, Row};
use crate::copy::{Job, Key, Range, Rows};
use crate::error::Result;
use crate::mysql::quote_name;

const MOST_KEYS: usize = 500;

/// A chunk ends at whichever limit it meets first.
#[derive(Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub weight: usize,
    /// A table's first chunk divides the rest of it into this many ranges, if its key begins with an integer.
    pub shares: usize,
}

pub struct Chunk {
    pub rows: Vec<Row>,
    pub weight: usize,
    /// The keys for which the snapshot has these rows and no others.
    pub covered: Rows,
    /// What is left of a job's range.
    pub rest: Vec<Range>,
}

impl Reader {
    /// The job must be for a range or for keys, of a table that has a key.
    pub async fn chunk(&mut self, layout: &Arc<Layout>, job: &Job, size: Size) -> Result<Chunk> {
        // A line break ends any comment that the condition ends in.
        let condition = job.condition.as_ref().map_or(String::new(), |condition| format!(" AND ({condition}\n)"));
        match &job.rows {
            Rows::Keys(keys) => self.keys(layout, keys, &condition, size).await,
            Rows::Range(range) => self.range(layout, range, &condition, size).await,
            Rows::Snapshot => self.range(layout, &Range::default(), &condition, size).await,
        }
    }

    async fn keys(&mut self, layout: &Arc<Layout>, keys: &HashSet<Key>, condition: &str, size: Size) -> Result<Chunk> {
        let asked: HashSet<Key> = keys.iter().take(size.rows.min(MOST_KEYS)).cloned().collect();
        let finds = asked.iter().map(|key| Ok(key.condition(&layout.key)? + " OR ")).collect::<Result<String>>()?;
        let clauses = format!("WHERE ({finds}FALSE){condition}");
        let mut page = self.read(layout, &clauses).await?.page(usize::MAX, size.weight).await?;
        // A collation also finds a row whose key is spelled otherwise.
        page.rows.retain(|row| layout.key_of(row).is_some_and(|key| asked.contains(&key)));
        let covered =
            if page.is_last { asked } else { page.rows.iter().filter_map(|row| layout.key_of(row)).collect() };
        Ok(Chunk { rows: page.rows, weight: page.weight, covered: Rows::Keys(covered), rest: Vec::new() })
    }

    async fn range(&mut self, layout: &Arc<Layout>, range: &Range, condition: &str, size: Size) -> Result<Chunk> {
        let mut highest = None;
        if *range == Range::default() && matches!(layout.key[0].kind, ColumnType::Int { .. }) {
            let sql = format!("SELECT CAST(MAX({}) AS CHAR) {}", quote_name(&layout.key[0].name), layout.from());
            highest = self.session.one::<Option<String>>(&sql).await?.and_then(|number| number.parse::<i128>().ok());
        }
        let clauses =
            format!("WHERE {}{condition} {} LIMIT {}", range.condition(&layout.key)?, layout.order(), size.rows);
        let page = self.read(layout, &clauses).await?.page(usize::MAX, size.weight).await?;
        let goes_on = !page.is_last || page.rows.len() == size.rows;
        let Some(last) = page.rows.last().and_then(|row| layout.key_of(row)).filter(|_| goes_on) else {
            let covered = Rows::Range(range.clone());
            return Ok(Chunk { rows: page.rows, weight: page.weight, covered, rest: Vec::new() });
        };

        let mut bounds = vec![Some(last.clone())];
        if let Some((lowest, highest)) = last.leading_number().zip(highest) {
            let shares = (size.shares as i128).min(highest - lowest);
            bounds.extend(
                (1..shares).map(|share| Some(Key::starting_with(lowest + (highest - lowest) * share / shares))),
            );
        }
        bounds.push(range.up_to.clone());
        let rest = bounds.windows(2).map(|ends| Range { after: ends[0].clone(), up_to: ends[1].clone() }).collect();
        let covered = Rows::Range(Range { after: range.after.clone(), up_to: Some(last) });
        Ok(Chunk { rows: page.rows, weight: page.weight, covered, rest })
    }
}

impl Layout {
    pub fn key_of(&self, row: &Row) -> Option<Key> {
        Key::of(&self.key_columns, |column| row.cell(column))
    }

    /// What finds the row again, if the table has a key.
    pub fn locator(&self, row: &Row) -> Option<Key> {
        self.key_of(row).filter(|_| !self.key.is_empty())
    }
}
