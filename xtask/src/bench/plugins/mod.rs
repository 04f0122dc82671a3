//! What plugins cost in each language, and how a reload is felt on the target.

mod cost;
mod example;
mod reload;

use std::path::Path;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The languages to measure
    #[arg(value_parser = LANGUAGES, default_values = LANGUAGES)]
    languages: Vec<String>,
    /// How many times to take each figure, of which the median is given
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=26))]
    runs: u32,
}

const LANGUAGES: [&str; 5] = ["rust", "c", "go", "python", "js"];

pub fn run(args: &Args, binary: &Path, scale: u32) -> Result<()> {
    let tables = [cost::table(args, binary, scale)?, reload::table(args, binary)?];
    println!("{}\n\nMedians of {} runs. All checksums matched.", tables.join("\n\n"), args.runs);
    Ok(())
}

fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures: Vec<_> = figures.into_iter().collect();
    figures.sort_by(f64::total_cmp);
    f64::midpoint(figures[(figures.len() - 1) / 2], figures[figures.len() / 2])
}
