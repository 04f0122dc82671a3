//! `lontra plugin`: the plugin author's loop.

mod test;

use std::path::{Path, PathBuf};

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::{Exit, say};
use crate::error::Result;
use crate::project::{self, BUILT, LANGUAGES, Language, Project};

#[derive(Subcommand)]
pub enum Command {
    /// Make a project with a small plugin and a test for it
    New {
        /// Its folder, which must not exist
        name: PathBuf,
        /// The language to write it in
        #[arg(long, value_parser = language())]
        lang: &'static Language,
    },
    /// Build a project into its plugin.wasm, which a running daemon takes up
    Build {
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
    /// Run a plugin on JSON lines, with no database, and show what it makes of them
    Test(test::Args),
}

fn language() -> impl TypedValueParser<Value = &'static Language> {
    let names = PossibleValuesParser::new(LANGUAGES.iter().map(|language| language.name));
    names.try_map(|name| Language::named(&name).ok_or("there is no such language"))
}

impl Command {
    pub fn execute(self, json: bool) -> Result<Exit> {
        match self {
            Command::Test(args) => test::run(args, json),
            Command::New { name, lang } => new(&name, lang, json),
            Command::Build { folder } => {
                Project::open(&folder)?.build(|_| Ok(()))?;
                say(format_args!("built {}", folder.join(BUILT).display()));
                Ok(Exit::Done)
            }
        }
    }
}

fn new(folder: &Path, language: &'static Language, json: bool) -> Result<Exit> {
    project::create(folder, language)?;
    let folder = folder.to_string_lossy();
    if json {
        say(format_args!("{:#}", json!({ "folder": folder, "language": language.name })));
    } else {
        say(format_args!("made {folder}. Next:\n  cd {folder}\n  lontra plugin build\n  lontra plugin test"));
    }
    Ok(Exit::Done)
}
