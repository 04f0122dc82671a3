//! One version of all of a pipeline's plugins: their code and their config.

use std::sync::Arc;

use foldhash::HashMap;

use crate::config::{Entry, PluginCode, Tables};
use crate::error::{Error, Result, printable};
use crate::sandbox::{Code, Plugin, Policy};

#[derive(Clone)]
pub struct Version {
    pub tables: Arc<Tables>,
    codes: HashMap<PluginCode, Arc<Code>>,
}

impl Version {
    /// Reads each file once, and compiles those that differ from `earlier`'s. It blocks.
    pub fn load(tables: Arc<Tables>, earlier: Option<&Self>) -> Result<Self> {
        let mut codes = HashMap::default();
        for entry in tables.entries() {
            for named in entry.plugins.iter().map(|plugin| &plugin.code) {
                if codes.contains_key(named) {
                    continue;
                }
                let code = match (named, earlier.and_then(|earlier| earlier.codes.get(named))) {
                    (PluginCode::Standard(_), Some(known)) => Ok(Arc::clone(known)),
                    (PluginCode::Standard(name), None) => Code::standard(name).map(Arc::new),
                    (PluginCode::File(path), known) => Code::from_file(path, known),
                };
                codes.insert(named.clone(), code.map_err(|error| about(entry, error))?);
            }
        }
        Ok(Self { tables, codes })
    }

    /// Each plugin of one entry with its config, in order.
    pub fn plugins_of<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = (&'a Arc<Code>, &'a serde_json::Value)> {
        entry.plugins.iter().map(|plugin| (&self.codes[&plugin.code], &plugin.config))
    }

    /// For each entry, whether `other` gives its plugins other code or another config. Both have the same entries.
    pub fn differences(&self, other: &Self) -> Vec<bool> {
        let differs = |(ours, theirs)| {
            let theirs = other.plugins_of(theirs).map(|(code, config)| (&code.hash, config));
            self.plugins_of(ours).map(|(code, config)| (&code.hash, config)).ne(theirs)
        };
        self.tables.entries().iter().zip(other.tables.entries()).map(differs).collect()
    }

    /// Sets up the plugins of each entry.
    pub(super) fn start(&self, policy: Policy) -> Result<Vec<Vec<Plugin>>> {
        let start_entry = |entry| {
            let started = self.plugins_of(entry).map(|(code, config)| Plugin::start(Arc::clone(code), config, policy));
            started.collect::<Result<_>>().map_err(|error| about(entry, error))
        };
        self.tables.entries().iter().map(start_entry).collect()
    }
}

fn about(entry: &Entry, error: Error) -> Error {
    error.about(format_args!("tables `{}`", printable(&entry.from)))
}
