//! What the schema needs to know of a pipeline's table entries.

use crate::change::TableName;

pub trait Mapping: Send + Sync {
    /// One for each entry that the table follows. The helper tables of gh-ost and pt-online-schema-change follow
    /// the entries of the table that they replace.
    fn fan_out(&self, table: &TableName) -> Vec<Followed>;

    /// Each database that a table of this one could go to.
    fn fan_out_database(&self, database: &str) -> Vec<FollowedDatabase>;

    /// Whether any entry has plugins, and so may withhold values.
    fn has_plugins(&self) -> bool;

    /// `None` for a table that the history leaves out.
    fn follow(&self, table: &TableName) -> Option<Followed> {
        self.fan_out(table).into_iter().next()
    }

    /// `Some` if any table of the database could be mapped.
    fn database(&self, database: &str) -> Option<FollowedDatabase> {
        self.fan_out_database(database).into_iter().next()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Followed {
    pub target: TableName,
    /// Tells entries apart.
    pub entry: usize,
    /// It is the same for entries with the same plugins and configs, and `None` for those with no plugins.
    pub treatment: Option<usize>,
    /// The entry names the table outright.
    pub listed: bool,
    /// A plugin of the user's may choose another target.
    pub may_redirect: bool,
    /// Other source tables may have the same target.
    pub merged: bool,
    /// Others write the target too.
    pub shared: bool,
    /// It is a migration tool's helper for this table, whose target is merged or shared. Its rows go nowhere.
    pub stands_in_for: Option<TableName>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FollowedDatabase {
    pub target: String,
    /// An entry maps `db.*`.
    pub whole: bool,
    /// Tables of other databases may go there too.
    pub merged: bool,
}
