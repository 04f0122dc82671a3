//! Checks that both sides cascade alike, since the binlog leaves cascades out.

use std::collections::{BTreeMap, BTreeSet};

use crate::capture::Source;
use crate::change::{ForeignKey, TableName};
use crate::config::{PluginCode, Tables};
use crate::error::{Error, Result, printable};
use crate::mysql::catalog;
use crate::target::mysql::Inspector;

/// The cascading keys, under the source's names, that one side has and the other lacks.
pub async fn unlike_cascades(
    source: &mut Source,
    target: &mut Inspector,
    tables: &Tables,
    on_target: &BTreeMap<TableName, TableName>,
) -> Result<Vec<(ForeignKey, Error)>> {
    let mut ours = catalog::foreign_keys(&mut source.session, |database| tables.database(database).is_some()).await?;
    ours.retain(|key| key.cascades() && on_target.contains_key(&key.child));
    let mut sources: BTreeMap<TableName, Vec<&TableName>> = BTreeMap::new();
    for name in on_target.keys() {
        tables.fan_out(name).into_iter().for_each(|to| sources.entry(to.target).or_default().push(name));
    }
    let mut theirs = target.foreign_keys(&sources.keys().map(|name| name.database.clone()).collect()).await?;
    theirs.retain(|key| key.cascades() && sources.contains_key(&key.child) && sources.contains_key(&key.parent));

    // Where columns may have other names on the target, only their number can be compared.
    let mut plugins = tables.entries().iter().flat_map(|entry| &entry.plugins);
    let may_rename =
        plugins.any(|plugin| matches!(plugin.code, PluginCode::File(_)) || plugin.config.get("rename").is_some());
    let spell = |name: &String| if may_rename { String::new() } else { name.to_lowercase() };
    // A key as one source table needs it on one of its targets.
    let effect = |source: &TableName, child: &TableName, parent: &TableName, key: &ForeignKey| {
        let columns = key.columns.iter().chain(&key.parent_columns).map(spell).collect::<Vec<_>>();
        (source.clone(), child.clone(), parent.clone(), columns, key.on_delete, key.on_update)
    };
    let given = theirs.iter().flat_map(|key| sources[&key.child].iter().map(move |&source| (source, key)));
    let present: BTreeSet<_> = given.clone().map(|(name, key)| effect(name, &key.child, &key.parent, key)).collect();
    let (mut needed, mut only_ours) = (BTreeSet::new(), Vec::new());
    for key in ours {
        for child in tables.fan_out(&key.child) {
            let parents = tables.fan_out(&key.parent);
            let effects: Vec<_> =
                parents.iter().map(|to| effect(&key.child, &child.target, &to.target, &key)).collect();
            only_ours.extend((!effects.iter().any(|effect| present.contains(effect))).then(|| key.clone()));
            needed.extend(effects);
        }
    }
    let only_theirs = given
        .filter(|(name, key)| !needed.contains(&effect(name, &key.child, &key.parent, key)))
        .map(|(name, key)| ForeignKey { child: name.clone(), parent: sources[&key.parent][0].clone(), ..key.clone() });
    let named = |key: &ForeignKey| format!("the foreign key `{}` of {} cascades", printable(&key.name), key.child);
    let only_ours = only_ours.into_iter().map(|key| {
        let error = Error::setup(format!(
            "{} on the source but not on the target, and the binlog leaves cascades out",
            named(&key)
        ));
        let help = format!("map {} as well, and give the target's table the same foreign key", key.parent);
        (key, error.help(help))
    });
    let only_theirs = only_theirs.map(|key| {
        let error = Error::setup(format!("{} on the target but not on the source", named(&key)));
        (key, error.help("give it the source's ON DELETE and ON UPDATE, or drop it on the target"))
    });
    Ok(only_ours.chain(only_theirs).collect())
}
