//! A mask is edited to write another character, built again and put in place, while rows flow.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use testbed::{Connection, Lontra, Options, PATIENCE, Server};

use super::example::Example;
use super::{Args, median};

const DATABASE: &str = "flow";
const PACE: Duration = Duration::from_millis(2);
/// How long rows are watched before a reload, to show what gaps there are without one.
const CALM: Duration = Duration::from_secs(2);

struct Watched {
    time: Duration,
    longest_gap: Duration,
}

struct Reload {
    calm: Watched,
    reloading: Watched,
}

pub fn table(args: &Args, binary: &Path) -> Result<String> {
    let (source, target) = Server::start_pair(Options::default(), Options { durable: true, ..Options::default() })?;
    for server in [&source, &target] {
        server.run(&format!("CREATE DATABASE {DATABASE}"))?;
        server.script(DATABASE, "CREATE TABLE t (id BIGINT PRIMARY KEY AUTO_INCREMENT, c TEXT)")?;
    }
    let (reader, writer) = (source.reader(DATABASE)?.url(), target.writer(DATABASE)?.url());
    let mut lines = vec![
        "| Language | File replaced to live, ms | Longest gap in rows, ms | The same with no reload |".to_owned(),
        "| -------- | ------------------------: | ----------------------: | ----------------------: |".to_owned(),
    ];
    for language in &args.languages {
        let lontra = Lontra::new(binary)?;
        lontra.configure(&format!(
            "[pipelines.flow]\nsource = '{reader}'\ntarget = '{writer}'\nstart = 'now'\n[[pipelines.flow.tables]]\n\
             from = '{DATABASE}.t'\nplugins = [{{ path = 'mask.wasm', config = {{ column = 'c' }} }}]"
        ))?;
        let example = Example::copy(binary, language, "mask")?;
        let reloads = reload_repeatedly(&lontra, &example, &source, &target, args.runs)?;
        let milliseconds = |of: fn(&Reload) -> Duration| median(reloads.iter().map(|it| of(it).as_secs_f64() * 1e3));
        lines.push(format!(
            "| {language:<8} | {:>25.0} | {:>23.0} | {:>23.0} |",
            milliseconds(|it| it.reloading.time),
            milliseconds(|it| it.reloading.longest_gap),
            milliseconds(|it| it.calm.longest_gap),
        ));
    }
    Ok(lines.join("\n"))
}

fn reload_repeatedly(
    lontra: &Lontra,
    example: &Example,
    source: &Server,
    target: &Server,
    runs: u32,
) -> Result<Vec<Reload>> {
    let (installed, cache) = (lontra.folder().join("mask.wasm"), lontra.folder().join("cache"));
    fs::copy(example.build()?, &installed)?;
    // With a cache of its own, no version has been compiled before.
    let mut daemon = lontra.spawn_with(&["run"], &[("XDG_CACHE_HOME", &cache.to_string_lossy())])?;
    daemon.wait_for_log("streaming from")?;
    let (mut target, mut mark, mut reloads) = (target.connect_to(DATABASE)?, '*', Vec::new());
    for next in ('A'..='Z').take(runs as usize) {
        example.edit(mark, next)?;
        let rebuilt = example.build()?;
        let reload = while_rows_flow(source, || {
            let first: u64 = source.value(&format!("SELECT IFNULL(MAX(id), 0) FROM {DATABASE}.t"))?;
            watch(&mut target, |id, _, _| id > first)?;
            let calm = watch(&mut target, |_, _, time| time > CALM)?;
            fs::rename(rebuilt, &installed)?;
            Ok(Reload { calm, reloading: watch(&mut target, |_, text, _| text.starts_with(next))? })
        });
        reloads.push(reload.with_context(|| daemon.log())?);
        mark = next;
    }
    daemon.terminate()?.success()?;
    Ok(reloads)
}

fn while_rows_flow<T>(source: &Server, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (mut source, done) = (source.connect_to(DATABASE)?, AtomicBool::new(false));
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                source.run("INSERT INTO t (c) VALUES ('4111111111111234')")?;
                thread::sleep(PACE);
            }
            anyhow::Ok(())
        });
        let outcome = work();
        done.store(true, Ordering::Relaxed);
        writer.join().ok().context("the writer panicked")?.and(outcome)
    })
}

/// Follows the target's newest row until `ends` takes its id, its text and the time so far.
fn watch(target: &mut Connection, ends: impl Fn(u64, &str, Duration) -> bool) -> Result<Watched> {
    let began = Instant::now();
    let (mut newest, mut arrived, mut longest_gap) = (0, began, Duration::ZERO);
    loop {
        let (id, text): (u64, String) =
            target.rows("SELECT id, c FROM t ORDER BY id DESC LIMIT 1")?.pop().unwrap_or_default();
        longest_gap = longest_gap.max(arrived.elapsed());
        if id != newest {
            (newest, arrived) = (id, Instant::now());
        }
        if ends(id, &text, began.elapsed()) {
            return Ok(Watched { time: began.elapsed(), longest_gap });
        }
        ensure!(began.elapsed() < 5 * PATIENCE, "the awaited row never reached the target");
        thread::sleep(PACE);
    }
}
