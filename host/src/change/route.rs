//! What a table's plugins make of it.

use std::sync::Arc;

use super::{Row, Table, TableName};

/// One place that one version of one source table goes to.
#[derive(Clone, Debug)]
pub struct Route {
    /// An index in the config's entries.
    pub entry: usize,
    pub source: TableName,
    /// The target's name, and the columns that reach it, under their names there.
    pub table: Arc<Table>,
    /// For each column of `table`, the source's column that it carries, unless a plugin added it.
    pub sources: Vec<Option<usize>>,
    /// For each column of `table`, whether a plugin writes its values.
    pub computed: Vec<bool>,
    /// A filter or a processor may drop its rows.
    pub filtered: bool,
    /// The columns of `table` that a filter reads.
    pub judged: Vec<usize>,
    /// A processor may add changes, or rewrite them.
    pub processed: bool,
    /// False for a table that a processor writes beside the one that it reads.
    pub own: bool,
    /// Another source table could have the same target.
    pub merged: bool,
    /// Columns of `table` that are written together. No two share one.
    pub groups: Vec<Vec<usize>>,
    pub names_files: bool,
    pub rules: Rules,
}

/// How an entry wants its tables written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// The target's table may have triggers.
    pub allow_triggers: bool,
    /// A lower weight's changes are visible no later than a higher one's.
    pub weight: i64,
    /// An update writes every column, changed or not.
    pub whole_rows: bool,
    /// Changes to one row may be collapsed.
    pub merges: bool,
    /// Others write the target's table too.
    pub shared: bool,
}

/// A file that a change refers to.
#[derive(Clone, Debug)]
pub struct FileUse {
    /// As the plugin gave it: it may try to leave its root.
    pub path: String,
    /// Whether the after-image names it. Otherwise the before-image does.
    pub named: bool,
    /// That image, as routed.
    pub row: Row,
    /// The change's index among those routed.
    pub change: usize,
    /// Its transaction in its batch.
    pub txn: u32,
    /// [`Route::table`].
    pub table: Arc<Table>,
}

impl Default for Rules {
    fn default() -> Self {
        Self { allow_triggers: false, weight: 5, whole_rows: false, merges: true, shared: false }
    }
}

impl Route {
    /// Every row and column of `table`, as it is.
    pub fn plain(table: Arc<Table>) -> Self {
        Self {
            entry: 0,
            source: table.name.clone(),
            sources: (0..table.columns.len()).map(Some).collect(),
            computed: vec![false; table.columns.len()],
            table,
            filtered: false,
            judged: Vec::new(),
            processed: false,
            own: true,
            merged: false,
            groups: Vec::new(),
            names_files: false,
            rules: Rules::default(),
        }
    }

    /// Whether its rows are exactly those of `source`, with every column in its place and of its name.
    pub fn is_plain(&self, source: &Table) -> bool {
        !self.filtered
            && !self.computed.contains(&true)
            && self.table.columns == source.columns
            && self.sources.iter().copied().eq((0..source.columns.len()).map(Some))
    }
}
