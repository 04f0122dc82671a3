//! `lontra tail`.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use super::run::stop_on_signal;
use super::{Exit, in_pipeline, parse_start};
use crate::config;
use crate::error::{Error, Result, printable};
use crate::pipeline::Tail;

#[derive(clap::Args)]
pub struct Args {
    /// Print the changes as the source made them, withheld values included, and not as the plugins leave them
    #[arg(long)]
    before: bool,
    /// now, earliest, gtid:SET, file:NAME:OFFSET or time:2026-01-31T09:00:00Z
    #[arg(long, value_name = "START", default_value = "now")]
    from: String,
    /// Also add the lines to this file, for `lontra plugin test`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Stop after this many changes
    #[arg(long, value_name = "COUNT")]
    limit: Option<u64>,
    /// Stop at the end of what the source holds now
    #[arg(long)]
    until_caught_up: bool,
}

pub async fn run(config: &config::Pipeline, args: Args) -> Result<Exit> {
    let stop = stop_on_signal()?;
    let ended = stop.run_until_cancelled(follow(config, args)).await.unwrap_or(Ok(()));
    ended.map(|()| Exit::Done).map_err(|error| in_pipeline(&config.name, error))
}

async fn follow(config: &config::Pipeline, args: Args) -> Result<()> {
    let start = parse_start("--from", &args.from)?;
    let name = printable(&args.record.clone().unwrap_or_default().to_string_lossy());
    let unwritable = |error| Error::usage(format!("cannot write {name}: {error}"));
    // It holds rows, so it is for its owner alone.
    let open = |path| OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    let mut record = args.record.map(open).transpose().map_err(unwritable)?;
    let mut tail = Tail::open(config, &start, args.before, args.until_caught_up).await?;
    let mut remaining = args.limit.unwrap_or(u64::MAX);
    while remaining > 0
        && let Some(lines) = tail.next().await?
    {
        let mut text = String::new();
        for line in lines {
            if remaining > 0 {
                text.extend([&line.text, "\n"]);
                remaining -= u64::from(line.is_change);
            }
        }
        record.iter_mut().try_for_each(|file| file.write_all(text.as_bytes())).map_err(unwritable)?;
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            written => written.map_err(|error| Error::setup(format!("cannot print: {error}")))?,
        }
    }
    Ok(())
}
