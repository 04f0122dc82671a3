//! The file that a pipeline was read from, and enough of what it said to tell later what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use toml::de::DeValue;

use super::chain::json;
use super::node::Node;
use crate::error::Result;

#[derive(Clone, Debug)]
pub struct Origin {
    pub file: PathBuf,
    /// A hash of each key's value, without the plugins' `config`. The values hold passwords.
    keys: BTreeMap<String, u64>,
}

impl Origin {
    pub(super) fn new(file: PathBuf, section: &Node) -> Result<Self> {
        let keys = section.members()?.into_iter().map(|member| Ok((member.key.to_owned(), outline(&member)?)));
        Ok(Self { file, keys: keys.collect::<Result<_>>()? })
    }

    /// The keys of the pipeline's section that differ in more than a plugin's `config`.
    pub fn changed_keys(&self, later: &Self) -> Vec<String> {
        let keys: BTreeSet<_> = self.keys.keys().chain(later.keys.keys()).collect();
        keys.into_iter().filter(|&key| self.keys.get(key) != later.keys.get(key)).cloned().collect()
    }
}

fn outline(node: &Node) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    match node.value {
        DeValue::Table(_) => {
            let members = node.members()?.into_iter().filter(|member| (node.key, member.key) != ("plugins", "config"));
            let members = members.map(|member| Ok((member.key, outline(&member)?)));
            members.collect::<Result<BTreeMap<_, _>>>()?.hash(&mut hasher);
        }
        DeValue::Array(_) => node.items().iter().map(outline).collect::<Result<Vec<_>>>()?.hash(&mut hasher),
        DeValue::String(text) => text.hash(&mut hasher),
        _ => json(node)?.to_string().hash(&mut hasher),
    }
    Ok(hasher.finish())
}
