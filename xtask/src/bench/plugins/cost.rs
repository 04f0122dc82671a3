//! The `oltp` backlog, drained through each language's example filter and mask and through no plugin.

use std::path::Path;

use anyhow::{Context, Result};

use super::example::Example;
use super::{Args, median};
use crate::bench::backlog::{Backlog, Workload};
use crate::bench::{Plugins, configured, drain_with_lontra};

struct Contestant {
    /// Holds the plugin's file.
    _project: Example,
    plugins: Plugins,
    nanoseconds: Vec<f64>,
    seconds: Vec<f64>,
}

impl Contestant {
    /// The filter keeps every row, so that both write as much as no plugin does.
    fn build(binary: &Path, language: &str, example: &str) -> Result<Self> {
        let project = Example::copy(binary, language, example)?;
        let (config, masked_as) = match example {
            "filter" => ("column = 'k', least = 0", None),
            _ => ("column = 'c'", Some("^[*]+[-0-9]{4}$")),
        };
        let keys = format!("plugins = [{{ path = {:?}, config = {{ {config} }} }}]", project.build()?);
        let plugins = Plugins { name: format!("the {language} {example}"), keys, masked_as };
        Ok(Self { _project: project, plugins, nanoseconds: Vec::new(), seconds: Vec::new() })
    }

    fn drain(&mut self, backlog: &Backlog, binary: &Path) -> Result<()> {
        let run = drain_with_lontra(backlog, binary, &self.plugins)?;
        let figure = |name| run.status["plugins"]["running"][0][name].as_f64().filter(|&figure| figure > 0.0);
        let per_row = figure("cpu_nanoseconds").zip(figure("rows")).map(|(time, rows)| time / rows);
        self.nanoseconds.push(per_row.with_context(|| format!("the status gives no cost: {}", run.status))?);
        self.seconds.push(run.time.as_secs_f64());
        Ok(())
    }

    fn cells(&self, plain_seconds: f64) -> String {
        let off_the_rate = 100.0 * (1.0 - plain_seconds / median(self.seconds.iter().copied()));
        format!("{:>13.0} | {off_the_rate:>8.1}%", median(self.nanoseconds.iter().copied()))
    }
}

pub fn table(args: &Args, binary: &Path, scale: u32) -> Result<String> {
    let backlog = Backlog::open(Workload::Oltp, scale)?;
    let mut pairs = Vec::new();
    for language in &args.languages {
        pairs.push([Contestant::build(binary, language, "filter")?, Contestant::build(binary, language, "mask")?]);
    }
    warm_the_code_cache(&backlog, binary, pairs.as_flattened())?;

    // No plugin takes a turn beside each language, so that a machine that drifts favours nobody.
    let mut plain = Vec::new();
    for _ in 0..args.runs {
        for [filter, mask] in &mut pairs {
            filter.drain(&backlog, binary)?;
            plain.push(drain_with_lontra(&backlog, binary, &Plugins::none())?.time.as_secs_f64());
            mask.drain(&backlog, binary)?;
        }
    }

    let rate = |seconds: f64| backlog.changes as f64 / seconds;
    let [slowest, fastest] = [f64::max, f64::min].map(|pick| plain.iter().copied().reduce(pick).map_or(0.0, rate));
    let plain = median(plain);
    let mut lines = vec![
        "| Language | Filter ns/row | Off `oltp` |   Mask ns/row | Off `oltp` |".to_owned(),
        "| -------- | ------------: | ---------: | ------------: | ---------: |".to_owned(),
    ];
    for (language, [filter, mask]) in args.languages.iter().zip(&pairs) {
        lines.push(format!("| {language:<8} | {}  | {}  |", filter.cells(plain), mask.cells(plain)));
    }
    lines.push(format!("\nWith no plugin: {:.0} rows/s, from {slowest:.0} to {fastest:.0}.", rate(plain)));
    Ok(lines.join("\n"))
}

fn warm_the_code_cache(backlog: &Backlog, binary: &Path, contestants: &[Contestant]) -> Result<()> {
    let target = backlog.fresh_target()?;
    contestants.iter().try_for_each(|contestant| {
        configured(backlog, &target, binary, &contestant.plugins)?.run(&["check"])?.success().map(drop)
    })
}
