//! The config's table entries, as capture and the schema see them.

use crate::change::TableName;
use crate::config::{self, PluginCode, Tables};
use crate::schema::{Followed, FollowedDatabase, Mapping};

impl Mapping for Tables {
    fn fan_out(&self, table: &TableName) -> Vec<Followed> {
        let entries = self.entries();
        let describe = |(to, stands_in_for): (config::Followed, Option<TableName>)| {
            let entry = &entries[to.entry];
            let alike = || entries.iter().position(|other| other.plugins == entry.plugins);
            Followed {
                target: to.target,
                entry: to.entry,
                treatment: if entry.plugins.is_empty() { None } else { alike() },
                listed: entry.exact.is_some(),
                may_redirect: entry.plugins.iter().any(|plugin| matches!(plugin.code, PluginCode::File(_))),
                merged: to.merged,
                shared: entry.rules.shared,
                stands_in_for,
            }
        };
        let stand_ins = self.pooled_original(table).into_iter().flat_map(|original| {
            let pooled = Tables::fan_out(self, &original).into_iter().filter(|to| self.is_pooled(to));
            pooled.map(move |to| (to, Some(original.clone())))
        });
        Tables::fan_out(self, table).into_iter().map(|to| (to, None)).chain(stand_ins).map(describe).collect()
    }

    fn fan_out_database(&self, database: &str) -> Vec<FollowedDatabase> {
        let describe = |config::FollowedDatabase { target, whole, merged }| FollowedDatabase { target, whole, merged };
        Tables::fan_out_database(self, database).into_iter().map(describe).collect()
    }

    fn has_plugins(&self) -> bool {
        self.entries().iter().any(|entry| !entry.plugins.is_empty())
    }
}
