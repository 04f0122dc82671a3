//! `lontra plugin test`: a plugin on lines from a file, with no database.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::change::Change;
use crate::cli::{Exit, say};
use crate::config::{Plugin, PluginCode, Tables};
use crate::error::{Error, Result, printable};
use crate::lines::{self, ChangeLine, Input, Printer, line};
use crate::project::BUILT;
use crate::route::{RouteFault, Routed, Router, Surroundings, Version};
use crate::sandbox::Lookups;

/// Every field of a date and a time differs after it.
const LATER: Duration = Duration::from_secs(((400 * 24 + 7) * 60 + 11) * 60 + 13);
/// A plugin that tosses a coin for a single row is caught but for one time in 65,536.
const MOST_ROUNDS: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, a project's folder, or the name of a standard plugin
    #[arg(default_value = ".")]
    plugin: PathBuf,
    /// Changes as JSON lines, typed or from `lontra tail --record` [default: the project's input.jsonl]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The plugin's config as a JSON object [default: the project's config.json]
    #[arg(long, value_name = "JSON")]
    plugin_config: Option<String>,
    /// Fail unless the output is as in this file, which --json prints [default: the project's expected.jsonl,
    /// unless --input or --plugin-config is given]
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// Run the input this many more times, and give the cost of a change
    #[arg(long, value_name = "TIMES", default_value_t = 0)]
    repeat: u32,
}

struct Bench {
    version: Version,
    surroundings: Surroundings,
    input: Input,
    input_file: PathBuf,
}

pub fn run(args: Args, json: bool) -> Result<Exit> {
    let folder = if args.plugin.is_dir() { &args.plugin } else { Path::new(".") };
    let in_project = |name: &str| if folder == Path::new(".") { name.into() } else { folder.join(name) };
    let if_present = |name| Some(in_project(name)).filter(|path: &PathBuf| path.exists());
    let is_projects_own = args.input.is_none() && args.plugin_config.is_none();
    let expected = args.expect.or_else(|| if_present("expected.jsonl").filter(|_| is_projects_own));
    let code = match args.plugin.to_str() {
        _ if args.plugin.is_dir() => PluginCode::File(if_present(BUILT).ok_or_else(|| {
            Error::usage(format!("there is no {BUILT} to test")).help("run `lontra plugin build`, or name a .wasm file")
        })?),
        Some(name) if !args.plugin.exists() && !name.contains(['.', '/']) => PluginCode::Standard(name.into()),
        _ => PluginCode::File(args.plugin.clone()),
    };
    let config = match (args.plugin_config, if_present("config.json")) {
        (Some(text), _) => read_config(&text, "--plugin-config")?,
        (None, Some(file)) => read_config(&lines::read_text(&file)?, &file.to_string_lossy())?,
        (None, None) => json!({}),
    };
    let bench = Bench::new(Plugin::new(code, config), args.input.unwrap_or_else(|| in_project("input.jsonl")))?;

    let mut router = Router::new(bench.version.clone(), &bench.surroundings)?;
    let output = bench.show(&mut router, json)?;
    tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), || {
        bench.check_repeatable()?;
        bench.time(&mut router, args.repeat)
    })?;
    let Some(expected) = expected else { return Ok(Exit::Done) };
    let file = printable(&expected.to_string_lossy());
    if let Some(difference) = lines::first_difference(&expected, &output)? {
        let help =
            format!("if the output is right, save it with `lontra plugin test --json > {file}.new`, and rename that");
        return Err(Error::data(difference).help(help));
    }
    eprintln!("the output matches {file}");
    Ok(Exit::Done)
}

fn read_config(text: &str, place: &str) -> Result<Value> {
    let object = serde_json::from_str(text).map(Value::Object);
    object.map_err(|error| {
        Error::usage(format!("{}: {error}", printable(place))).help(r#"give a JSON object, such as {"least": 18}"#)
    })
}

impl Bench {
    fn new(plugin: Plugin, input_file: PathBuf) -> Result<Self> {
        let mut input = Input::read(&input_file)?;
        if input.changes.is_empty() {
            return Err(Error::usage(format!("{} holds no change", printable(&input_file.to_string_lossy())))
                .help(r#"add a row such as {"id":1,"age":17}, or record some with `lontra tail --record FILE`"#));
        }
        let tables = Arc::new(Tables::through(plugin)?);
        let lookups: Arc<dyn Lookups> = Arc::new(std::mem::take(&mut input.lookups));
        let mut surroundings = Surroundings::new(&tables, |_| Arc::clone(&lookups));
        (surroundings.policy.show_messages, surroundings.policy.quotes_messages) = (true, true);
        Ok(Self { version: Version::load(tables, None)?, surroundings, input, input_file })
    }

    fn at(&self, txn: u32, error: Error) -> Error {
        let file = printable(&self.input_file.to_string_lossy());
        error.about(format_args!("{file}:{}", self.input.lines[txn as usize]))
    }

    fn apply(&self, router: &mut Router, changes: Vec<Change>) -> Result<Routed> {
        router.apply(changes, &self.input.txns).map_err(|RouteFault { error, txn }| self.at(txn, error))
    }

    /// Prints what comes of the input, and returns that as JSON lines.
    fn show(&self, router: &mut Router, json: bool) -> Result<Vec<String>> {
        let routed = self.apply(router, self.input.changes.clone())?;
        let mut outputs = routed.changes.iter().zip(ChangeLine::all(&routed.changes, &routed.files)?).peekable();
        let (mut printer, mut lines) = (Printer::default(), Vec::new());
        let tell = |text: String| (!json).then(|| say(text));
        for (input, number) in self.input.changes.iter().zip(&self.input.lines) {
            for route in router.routes_of(&input.table)?.iter().filter(|route| !route.groups.is_empty()) {
                if let Some(definition) = printer.define(&route.table, &route.groups) {
                    tell(format!("      {}", printable(&line(&definition))));
                    lines.push(line(&definition));
                }
            }
            tell(format!("{number:>4}  {}", ChangeLine::of(&input.table, &input.edit)?.summary()));
            let earlier = lines.len();
            while let Some((_, output)) = outputs.next_if(|(change, _)| change.txn == input.txn) {
                tell(format!("   ⇒  {}", output.summary()));
                lines.push(line(&output));
            }
            if lines.len() == earlier {
                tell("   ⇒  dropped".into());
            }
        }
        let counters = self.surroundings.meters[0][0].counters();
        counters.iter().for_each(|(name, count)| _ = tell(format!("counter {name} = {count}")));
        lines.extend((!counters.is_empty()).then(|| line(&json!({ "counters": counters }))));
        lines.iter().filter(|_| json).for_each(say);
        Ok(lines)
    }

    /// Asks again, in another order and on an instance whose clock is a year ahead.
    fn check_repeatable(&self) -> Result<()> {
        let mut later = self.surroundings.apart();
        later.policy.clock_shift = LATER;
        let mut routers = Vec::new();
        for surroundings in [&self.surroundings.apart(), &later] {
            routers.push(Router::new(self.version.clone(), surroundings)?.without_processors());
        }
        let mut changes = self.input.changes.clone();
        let mut answers = |round: usize| -> Result<_> {
            let Routed { changes: routed, files } = self.apply(&mut routers[round % 2], changes.clone())?;
            changes.reverse();
            changes.rotate_left(1);
            let mut answers = BTreeMap::<u32, (Vec<_>, Vec<_>)>::new();
            routed.into_iter().for_each(|change| answers.entry(change.txn).or_default().0.push(change.edit));
            files.into_iter().for_each(|file| answers.entry(file.txn).or_default().1.push(file.path));
            Ok(answers)
        };
        let first = answers(0)?;
        for round in 1..=(4096 / self.input.changes.len()).clamp(2, MOST_ROUNDS) {
            let again = answers(round)?;
            if let Some(&txn) = first.keys().chain(again.keys()).filter(|txn| first.get(txn) != again.get(txn)).min() {
                let help = "a filter, compute or file resolver is asked again after a retry or a crash, so its answer \
                            must follow from the config and the row alone: no clock, random number or earlier row";
                return Err(
                    self.at(txn, Error::data("the plugin is not repeatable: this row got two answers").help(help))
                );
            }
        }
        Ok(())
    }

    fn time(&self, router: &mut Router, batches: u32) -> Result<()> {
        let (meter, size) = (&self.surroundings.meters[0][0], self.input.changes.len());
        let before = meter.cpu_nanoseconds.get();
        (0..batches).try_for_each(|_| self.apply(router, self.input.changes.clone()).map(drop))?;
        if let Some(cost) = (meter.cpu_nanoseconds.get() - before).checked_div(u64::from(batches) * size as u64) {
            eprintln!("{cost} ns of CPU a change, over {batches} batches of {size}");
        }
        Ok(())
    }
}
