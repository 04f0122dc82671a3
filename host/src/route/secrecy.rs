//! Keeps a processor from carrying a value past the later plugin that withholds or masks it.

use super::shape::{ColumnId, Shape};
use crate::error::{Error, Result, printable};
use crate::sandbox::wit::Needs;

/// What one processor was shown, less the columns that its `grant` lists.
pub struct Sighting {
    pub plugin: usize,
    columns: Vec<Seen>,
    writes_other_tables: bool,
}

struct Seen {
    id: ColumnId,
    name: String,
    is_read: bool,
}

impl Sighting {
    /// `shown` are the places in `shape` of the columns that `needs` counts by.
    pub fn new(plugin: usize, needs: &Needs, shown: &[usize], shape: &Shape, grant: &[String]) -> Result<Self> {
        let granted = grant.iter().map(|name| {
            let missing = || Error::data(format!("the table has no column `{}`, which `grant` lists", printable(name)));
            shape.table.column_index(name).ok_or_else(missing)
        });
        let granted = granted.collect::<Result<Vec<_>>>()?;
        let mut reads = vec![false; shown.len()];
        needs.reads.columns.iter().for_each(|&column| reads[column as usize] = true);
        let seen = |(&place, is_read): (&usize, bool)| Seen {
            id: shape.ids[place],
            name: shape.table.columns[place].name.clone(),
            is_read,
        };
        let columns = shown.iter().zip(reads).filter(|(place, _)| !granted.contains(place)).map(seen).collect();
        Ok(Self { plugin, columns, writes_other_tables: !needs.other_tables.is_empty() })
    }

    /// The names of those that a later plugin's view withholds. `end` is the shape at the end of the chain.
    pub fn withheld(&self, end: &Shape) -> Vec<String> {
        let withheld = |seen: &&Seen| end.histories[seen.id].withheld_by > Some(self.plugin);
        self.columns.iter().filter(withheld).map(|seen| seen.name.clone()).collect()
    }

    /// `label` names a plugin by its place.
    pub fn check(&self, end: &Shape, label: impl Fn(usize) -> String) -> Result<()> {
        for seen in self.columns.iter().filter(|seen| seen.is_read) {
            let (history, name) = (end.histories[seen.id], printable(&seen.name));
            let later = |plugin: Option<usize>| plugin.filter(|&plugin| plugin > self.plugin).map(&label);
            let cause = match (later(history.withheld_by), later(history.last_written_by)) {
                (Some(view), _) => format!("it reads `{name}`, which {view} withholds"),
                (_, Some(mask)) if self.writes_other_tables => {
                    format!("it writes another table and reads `{name}`, which {mask} rewrites only after it")
                }
                _ => continue,
            };
            let help = format!("list it after that plugin, or give it `grant = [\"{name}\"]` if it may see the values");
            return Err(Error::data(cause).help(help));
        }
        Ok(())
    }

    /// For a plan that failed, perhaps for want of a hidden column.
    pub fn explain(error: Error, hidden: &[String]) -> Error {
        if hidden.is_empty() {
            return error;
        }
        let hidden = printable(&hidden.join("`, `"));
        error.help(format!("it is not shown the withheld `{hidden}`; list those that it may see in its `grant`"))
    }
}
