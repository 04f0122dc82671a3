//! Keeps account of which versions have written to the target, across swaps and restarts.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use crate::change::TableName;
use crate::config::Tables;
use crate::error::printable;
use crate::route::Version;
use crate::schema::Revision;
use crate::state::{PluginStatus, PluginVersion, State, Status, Stored};

pub fn describe(version: &Version) -> Vec<PluginVersion> {
    let of_entry = |entry| {
        version.plugins_of(entry).map(|(code, config)| PluginVersion {
            entry: printable(&entry.from),
            name: code.name.clone(),
            hash: code.hash.clone(),
            // Short, because a config may hold a secret.
            config_hash: hex::encode(&Sha256::digest(config.to_string())[..4]),
            ..PluginVersion::default()
        })
    };
    version.tables.entries().iter().flat_map(of_entry).collect()
}

/// The name is left out, since it depends on the folder that the daemon starts in.
fn identity(plugin: &PluginVersion) -> (&str, &str) {
    (&plugin.hash, &plugin.config_hash)
}

fn shown(table: &TableName) -> String {
    printable(&format!("{}.{}", table.database, table.table))
}

/// Returns the plugins that have changed.
pub fn swap(
    record: &mut PluginStatus,
    next: &Version,
    tables: &BTreeSet<TableName>,
    position: &str,
) -> Vec<PluginVersion> {
    record.stale_tables.extend(tables.iter().map(shown));
    let mut changed = Vec::new();
    for (running, next) in record.running.iter_mut().zip(describe(next)) {
        if identity(running) != identity(&next) {
            *running = PluginVersion { swapped_at: Some(position.to_owned()), ..next };
            changed.push(running.clone());
        }
    }
    changed
}

fn by_entry(plugins: &[PluginVersion]) -> BTreeMap<&str, Vec<&PluginVersion>> {
    plugins.iter().fold(BTreeMap::new(), |mut entries, plugin| {
        entries.entry(&plugin.entry).or_default().push(plugin);
        entries
    })
}

/// What differs from `earlier` counts as swapped at the checkpoint. The earlier code is gone and cannot say which
/// tables it ignored, so all of such an entry's become stale.
pub fn recall(record: &mut PluginStatus, earlier: Status, stored: &Stored, tables: &Tables) {
    if earlier.state == State::NotStarted && earlier.plugins.running.is_empty() {
        return;
    }
    let before = by_entry(&earlier.plugins.running);
    let position = stored.checkpoint.progress.position.to_string();
    for plugin in &mut record.running {
        let same =
            before.get(plugin.entry.as_str()).into_iter().flatten().find(|old| identity(old) == identity(plugin));
        plugin.swapped_at = same.map_or_else(|| Some(position.clone()), |old| old.swapped_at.clone());
    }
    let now = by_entry(&record.running);
    for revision in &stored.definitions {
        let Revision::Table(name, Some(_)) = revision else { continue };
        let Some(followed) = tables.follow(name) else { continue };
        let entry = printable(&tables.entries()[followed.entry].from);
        let [before, now] =
            [&before, &now].map(|plugins| plugins.get(entry.as_str()).into_iter().flatten().map(|it| identity(it)));
        if before.ne(now) {
            record.stale_tables.insert(shown(name));
        }
    }
    record.stale_tables.extend(earlier.plugins.stale_tables);
}
