//! The command line.

mod operate;
mod plugin;
mod run;
mod tail;
mod verify;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::config::{self, Config, Flags, Start};
use crate::copy::LogWriter;
use crate::error::{Class, Error, Result};
use crate::pipeline::Until;

/// Replicates MySQL exactly once, through sandboxed WASM plugins.
#[derive(Parser)]
#[command(
    name = "lontra",
    version,
    after_help = "Exit status: 0 done, 1 failed or differences found, 2 bad usage or config."
)]
struct Cli {
    /// The config file
    #[arg(short, long, global = true, value_name = "FILE", default_value = "lontra.toml")]
    config: PathBuf,
    /// Report as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Replicate until stopped
    Run {
        #[command(flatten)]
        selection: Selection,
        /// Exit once all that the source holds now is applied, and fail where the daemon would pause
        #[arg(long)]
        until_caught_up: bool,
        /// Print the writes, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Check settings, grants, tables and plugins, and print the fix for each finding
    Check(Selection),
    /// Show state, position, lag, rates, plugin versions and the last error
    Status(Selection),
    /// Let a pipeline that is paused or cut over go on
    Resume(Selection),
    /// Show what a pipeline is paused at, or pass over it
    Skip {
        /// It may be left out if there is only one
        pipeline: Option<String>,
        /// Where it is paused, as `lontra skip` shows it
        position: Option<String>,
        #[command(flatten)]
        inline: Inline,
    },
    /// Replace a pipeline's checkpoint, after a restore or a purge
    Reset {
        pipeline: String,
        /// copy, now, earliest, gtid:SET, file:NAME:OFFSET or time:2026-01-31T09:00:00Z
        #[arg(long, value_name = "START")]
        to: String,
        #[command(flatten)]
        inline: Inline,
    },
    /// Print the source's changes as JSON lines, as the plugins leave them. It needs no target
    Tail {
        /// It may be left out if there is only one
        pipeline: Option<String>,
        #[command(flatten)]
        args: tail::Args,
        #[command(flatten)]
        inline: Inline,
    },
    /// Compare the target with the mapped source, while both are live
    Verify {
        /// Only the tables that match on either side, such as 'shop.order_*'; it may be repeated
        #[arg(long, value_name = "PATTERN")]
        table: Vec<String>,
        /// Make the target equal, and verify what was changed
        #[arg(long)]
        repair: bool,
        #[command(flatten)]
        selection: Selection,
    },
    /// Send a table's rows again, and remove those that the source no longer has
    Resync {
        /// DATABASE.TABLE on the source, or a pattern
        table: String,
        /// Only the rows that meet this condition
        #[arg(long = "where", value_name = "SQL")]
        condition: Option<String>,
        /// Only in this pipeline, or else in all that read the table
        #[arg(long)]
        pipeline: Option<String>,
        #[command(flatten)]
        inline: Inline,
    },
    /// End a pipeline once the target has everything, and print the start for the way back
    Cutover {
        pipeline: String,
        /// How long to wait for the source's writers to stop
        #[arg(long, value_name = "SECONDS", default_value_t = 30)]
        wait: u64,
        #[command(flatten)]
        inline: Inline,
    },
    /// Make, build, test and inspect plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
}

#[derive(Args)]
struct Selection {
    /// The pipelines, or else all of them
    #[arg(value_name = "PIPELINE")]
    pipelines: Vec<String>,
    #[command(flatten)]
    inline: Inline,
}

#[derive(Args)]
#[command(next_help_heading = "One pipeline, without a config file")]
struct Inline {
    /// mysql://USER:PASSWORD@HOST:PORT; repeat it for servers to fail over between
    #[arg(long, value_name = "URL", requires_all = ["target", "tables"])]
    source: Vec<String>,
    /// mysql://USER:PASSWORD@HOST:PORT
    #[arg(long, value_name = "URL", requires = "source")]
    target: Option<String>,
    /// A pattern such as 'shop.*'; it may be repeated
    #[arg(long, value_name = "PATTERN", requires = "source")]
    tables: Vec<String>,
    /// Where to begin if the target has no checkpoint: copy (the default), now, earliest, gtid:SET, file:NAME:OFFSET or time:TIME
    #[arg(long, requires = "source")]
    start: Option<String>,
    /// The name that the target keeps the checkpoint under [default: default]
    #[arg(long, requires = "source")]
    name: Option<String>,
}

fn parse_start(flag: &str, text: &str) -> Result<Start> {
    text.parse().map_err(|error: Error| error.about(flag))
}

impl Inline {
    fn select(self, file: &std::path::Path, names: &[String]) -> Result<Vec<config::Pipeline>> {
        let Some(target) = self.target else { return Config::load(file)?.select(names) };
        let start = self.start.map(|text| parse_start("--start", &text)).transpose()?;
        let name = self.name.unwrap_or_else(|| "default".to_owned());
        Config::from_flags(Flags { name, source: self.source, target, tables: self.tables, start })?.select(names)
    }

    fn select_one(self, file: &std::path::Path, name: Option<String>) -> Result<config::Pipeline> {
        let [only] = self
            .select(file, name.as_slice())?
            .try_into()
            .map_err(|_| Error::usage("the config has several pipelines").help("name the one that you mean"))?;
        Ok(only)
    }
}

/// How a command ends. Whatever went wrong has been printed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadUsage = 2,
}

impl Exit {
    fn of(class: Class) -> Self {
        if class == Class::Usage { Exit::BadUsage } else { Exit::Failed }
    }
}

fn complain(error: &Error) -> Exit {
    eprintln!("error: {error}");
    Exit::of(error.class)
}

fn in_pipeline(name: &str, error: Error) -> Error {
    error.about(format_args!("pipeline `{name}`"))
}

/// A reader that has gone, such as `head`, is no reason to fail.
fn say(text: impl std::fmt::Display) {
    drop(writeln!(std::io::stdout(), "{text}"));
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let filter = EnvFilter::try_from_env("LONTRA_LOG").unwrap_or_else(|_| EnvFilter::new("warn,lontra=info"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    log.with_ansi(std::io::stderr().is_terminal()).with_writer(|| LogWriter).init();
    #[cfg(feature = "failpoints")]
    let _failpoints = fail::FailScenario::setup();

    let runtime = tokio::runtime::Runtime::new().map_err(|error| Error::setup(format!("cannot start: {error}")));
    let exit = runtime.and_then(|runtime| {
        let exit = runtime.block_on(cli.execute());
        // A plugin or a name lookup may still be running, and nothing needs its result.
        runtime.shutdown_background();
        exit
    });
    ExitCode::from(exit.unwrap_or_else(|error| complain(&error)) as u8)
}

impl Cli {
    async fn execute(self) -> Result<Exit> {
        let (file, json) = (&self.config, self.json);
        let select = |selection: Selection| selection.inline.select(file, &selection.pipelines);
        match self.command {
            Command::Run { selection, until_caught_up, dry_run } => {
                let until = if until_caught_up { Until::CaughtUp } else { Until::Stopped };
                let (names, configs) = (selection.pipelines.clone(), select(selection)?);
                if dry_run { run::dry_run(configs, until, json).await } else { run::run(configs, names, until).await }
            }
            Command::Check(selection) => Ok(run::check(select(selection)?, json).await),
            Command::Plugin(command) => crate::pipeline::blocking(move || command.execute(json)).await,
            Command::Tail { pipeline, args, inline } => tail::run(&inline.select_one(file, pipeline)?, args).await,
            Command::Status(selection) => Ok(operate::status(&select(selection)?, json).await),
            Command::Resume(selection) => operate::resume(&select(selection)?, json).await,
            // A position has a colon, and no pipeline's name does.
            Command::Skip { pipeline: Some(position), position: None, inline } if position.contains(':') => {
                operate::skip(&inline.select_one(file, None)?, Some(&position), json).await
            }
            Command::Skip { pipeline, position, inline } => {
                operate::skip(&inline.select_one(file, pipeline)?, position.as_deref(), json).await
            }
            Command::Verify { table, repair, selection } => {
                verify::verify(&select(selection)?, &table, repair, json).await
            }
            Command::Resync { table, condition, pipeline, inline } => {
                verify::resync(&inline.select(file, pipeline.as_slice())?, &table, condition.as_deref(), json).await
            }
            Command::Cutover { pipeline, wait, inline } => {
                verify::cutover(&inline.select_one(file, Some(pipeline))?, Duration::from_secs(wait), json).await
            }
            Command::Reset { pipeline, to, inline } => {
                operate::reset(inline.select_one(file, Some(pipeline))?, &parse_start("--to", &to)?, json).await
            }
        }
    }
}
