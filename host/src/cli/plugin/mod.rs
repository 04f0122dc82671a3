//! `lontra plugin`: the plugin author's loop.

mod inspect;
mod test;

use std::path::{Path, PathBuf};

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use self::inspect::Report;
use super::{Exit, say};
use crate::error::{Error, Result, printable};
use crate::project::{self, BUILT, LANGUAGES, Language, Project};
use crate::sandbox;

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
    /// Show a plugin file's interfaces, version, imports, size and hash, and whether it would be refused
    Inspect {
        #[arg(default_value = BUILT)]
        file: PathBuf,
    },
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
            Command::Build { folder } => build(&folder, json),
            Command::Inspect { file } => inspect(&file, json),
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

fn build(folder: &Path, json: bool) -> Result<Exit> {
    let file = folder.strip_prefix(".").unwrap_or(folder).join(BUILT);
    let report = Project::open(folder)?.build(|code| {
        let report = Report::of(&file, code);
        let Some(Error { cause, help, .. }) = report.refused else { return Ok(report) };
        Err(Error {
            help,
            ..Error::setup(format!("what was built would be refused, so {BUILT} is unchanged: {cause}"))
        })
    })?;
    if json {
        return Ok(report.show(json));
    }
    report.show_briefly();
    Ok(Exit::Done)
}

fn inspect(file: &Path, json: bool) -> Result<Exit> {
    let code = sandbox::read(file).map_err(|error| {
        Error::usage(format!("cannot read `{}`: {error}", printable(&file.to_string_lossy())))
            .help("name a .wasm file; `lontra plugin build` makes one")
    })?;
    Ok(Report::of(file, &code).show(json))
}
