//! The config's table entries, as capture and the schema see them.

use crate::change::TableName;
use crate::config::Tables;
use crate::schema::{Followed, FollowedDatabase, Mapping};

impl Mapping for Tables {
    fn follow(&self, table: &TableName) -> Option<Followed> {
        let followed = Tables::follow(self, table)?;
        let has_plugins = !self.entries()[followed.entry].plugins.is_empty();
        Some(Followed { target: followed.target, entry: followed.entry, has_plugins })
    }

    fn database(&self, database: &str) -> Option<FollowedDatabase> {
        Tables::database(self, database)
            .map(|followed| FollowedDatabase { target: followed.target, whole: followed.whole })
    }
}
