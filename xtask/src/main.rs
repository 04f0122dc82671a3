//! The repository's own commands. Each fetches the tools that it lacks.

mod bench;
mod cargo;
mod demo;
mod fuzz;
mod lint;
mod plugins;
mod test;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Replicate a live load between two throw-away servers, through a plugin
    Demo,
    /// Run the tests
    Test(test::Args),
    /// Lint the Python and JavaScript, and check their types
    Lint,
    /// Race Lontra against MySQL's own replica
    Bench(bench::Args),
    /// Build the standard plugins and refresh host/assets/
    Plugins,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test(args) => test::run(&args),
        Task::Lint => lint::run(),
        Task::Bench(args) => bench::run(&args),
        Task::Plugins => plugins::build(),
    }
}
