//! The SQL cases on every supported server. `LONTRA_CASES` narrows them to the names that contain a part of it,
//! with commas between the parts.

use std::thread;

use anyhow::{Result, ensure};
use testbed::Flavor::{MariaDb, MySql57, MySql80, MySql84, MySql96};
use testbed::{Flavor, Options, Refused};

use crate::harness::{Case, Outcome, servers};

const FAILED: &str = "FAILED";

struct Setup {
    title: String,
    source: Options,
    target: Flavor,
}

fn setups() -> Vec<Setup> {
    let source = |flavor, gtids| Options { flavor, gtids, ..servers::source_options() };
    let mut setups = Vec::new();
    for (flavor, target) in [(MySql57, MySql84), (MySql80, MySql80), (MySql84, MySql84), (MySql96, MySql96)] {
        setups.push(Setup { title: format!("{flavor}"), source: source(flavor, true), target });
        setups.push(Setup { title: format!("{flavor}, no GTIDs"), source: source(flavor, false), target });
    }
    let compressed = source(MariaDb, true).arg("--log-bin-compress").arg("--log-bin-compress-min-len=10");
    setups.push(Setup { title: format!("{MariaDb}"), source: source(MariaDb, true), target: MariaDb });
    setups.push(Setup { title: format!("{MariaDb}, compressed"), source: compressed, target: MariaDb });
    setups
}

#[test]
#[ignore = "run by `cargo xtask test --all-servers`"]
fn every_case_that_applies_holds_on_every_server() -> Result<()> {
    let mut cases = Case::all()?;
    let filter = std::env::var("LONTRA_CASES").unwrap_or_default();
    cases.retain(|case| filter.split(',').any(|part| case.name.contains(part)));
    ensure!(!cases.is_empty(), "no case has `{filter}` in its name");

    let setups = setups();
    let mut columns = Vec::new();
    for together in setups.chunks(2 * thread::available_parallelism()?.get()) {
        thread::scope(|scope| {
            let runs: Vec<_> = together.iter().map(|setup| scope.spawn(|| results(setup, &cases))).collect();
            columns.extend(runs.into_iter().map(|run| run.join().expect("the cases do not panic")));
        });
    }
    let columns = columns.into_iter().collect::<Result<Vec<_>>>()?;

    let row = |first: &str, cells: Vec<&str>| println!("| {first} | {} |", cells.join(" | "));
    println!();
    row("Case", setups.iter().map(|setup| &*setup.title).collect());
    row("---", vec!["---"; setups.len()]);
    for (index, case) in cases.iter().enumerate() {
        row(&case.name, columns.iter().map(|column| column[index]).collect());
    }
    let failures = columns.iter().flatten().filter(|&&result| result == FAILED).count();
    ensure!(failures == 0, "{failures} runs failed");
    Ok(())
}

fn results(setup: &Setup, cases: &[Case]) -> Result<Vec<&'static str>> {
    let source = servers::own(setup.source.clone())?;
    let target = servers::own(Options { flavor: setup.target, ..servers::target_options() })?;
    let result = |case: &Case| match case.is_meant_for(source.flavor()).then(|| case.run(&source, &target)) {
        None => "n/a",
        Some(Ok(Outcome::Exact)) => "ok",
        Some(Ok(Outcome::Refused)) => "refused",
        Some(Err(error)) if error.is::<Refused>() => {
            eprintln!("{} does not apply to {}: {error}", case.name, setup.title);
            "n/a"
        }
        Some(Err(error)) => {
            eprintln!("{} {FAILED} on {}: {error:?}", case.name, setup.title);
            FAILED
        }
    };
    Ok(cases.iter().map(result).collect())
}
