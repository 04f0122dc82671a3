//! One version of all of a pipeline's plugins: their code and their config.

use std::sync::Arc;

use foldhash::HashMap;

use crate::config::{self, Entry, PluginCode, Tables};
use crate::error::{Error, Result, printable};
use crate::metrics::PluginMeter;
use crate::sandbox::{Code, Lookups, Plugin, Policy};

/// What the plugins run among. It outlasts their versions.
#[derive(Clone)]
pub struct Surroundings {
    pub policy: Policy,
    /// For each plugin of each entry.
    pub meters: Vec<Vec<Arc<PluginMeter>>>,
    lookups: Vec<Vec<Arc<dyn Lookups>>>,
}

impl Surroundings {
    pub fn new(tables: &Tables, lookups: impl Fn(&config::Plugin) -> Arc<dyn Lookups>) -> Self {
        let lists = || tables.entries().iter().map(|entry| entry.plugins.iter());
        Self {
            policy: Policy::from_environment(),
            meters: lists().map(|plugins| plugins.map(|_| Arc::default()).collect()).collect(),
            lookups: lists().map(|plugins| plugins.map(&lookups).collect()).collect(),
        }
    }

    /// With meters of its own, for a trial that must not count.
    pub fn apart(&self) -> Self {
        let meters = self.meters.iter().map(|meters| meters.iter().map(|_| Arc::default()).collect()).collect();
        Self { meters, ..self.clone() }
    }
}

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
    pub(super) fn start(&self, surroundings: &Surroundings) -> Result<Vec<Vec<Plugin>>> {
        let Surroundings { policy, meters, lookups } = surroundings;
        let start_entry = |(index, entry): (usize, _)| {
            let started = self.plugins_of(entry).zip(meters[index].iter().zip(&lookups[index])).map(
                |((code, config), (meter, lookups))| {
                    Plugin::start(code.clone(), config, *policy, meter.clone(), lookups.clone())
                },
            );
            started.collect::<Result<_>>().map_err(|error| about(entry, error))
        };
        self.tables.entries().iter().enumerate().map(start_entry).collect()
    }
}

fn about(entry: &Entry, error: Error) -> Error {
    error.about(format_args!("tables `{}`", printable(&entry.from)))
}
