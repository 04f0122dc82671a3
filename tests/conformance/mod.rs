//! Builds the plugin that README.md describes in each language, and holds it to the one expected output.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use testbed::{repo_root, wait_within};

use crate::languages::{Project, says};

/// `--all-languages` selects tests by this name.
mod languages {
    use super::conforms;

    crate::languages::for_each_language!(conforms);
}

mod long {
    crate::languages::for_each_language!(keeps_memory_flat, usually: ; others: rust python js go c);

    use super::keeps_memory_flat;
}

fn read(file: &str) -> Result<String> {
    Ok(fs::read_to_string(repo_root().join("tests/conformance").join(file))?)
}

fn built(language: &str) -> Result<Project> {
    let project = Project::new(language)?;
    project.add(&format!("tests/conformance/{language}"))?;
    for file in ["config.json", "input.jsonl", "expected.jsonl"] {
        project.write(file, &read(file)?)?;
    }
    project.build()?;
    Ok(project)
}

fn conforms(language: &str) -> Result<()> {
    let project = built(language)?;
    project.run(&["test", "--expect", "expected.jsonl"])?.success()?;

    let mut config: Value = serde_json::from_str(&read("config.json")?)?;
    for place in ["setup", "plan", "row"] {
        config["fail"] = place.into();
        let run = project.test(&config)?;
        ensure!(!run.status.success(), "lontra {run}");
        says(&run, &[&format!("asked to fail in {place}")])?;
    }
    Ok(())
}

fn keeps_memory_flat(language: &str) -> Result<()> {
    const SLACK: u64 = 4 << 20;
    let project = built(language)?;
    // Every interface still runs in each batch. This first run also leaves the compiled code in the cache.
    let input = read("input.jsonl")?;
    let few = input.lines().filter(|line| !line.contains(r#""kind":"insert""#) || line.contains(r#"{"id":2,"#));
    project.write("input.jsonl", &few.collect::<Vec<_>>().join("\n"))?;
    fs::remove_file(project.folder().join("expected.jsonl"))?;
    project.run(&["test"])?.success()?;

    let (mut process, mut samples) = (project.spawn(&["test", "--repeat", "100000"])?, Vec::new());
    wait_within(Duration::from_secs(3600), "the batches have run", || {
        samples.extend(process.resident_memory().ok());
        Ok((!process.is_running()?).then_some(()))
    })?;
    process.wait()?.success()?;
    ensure!(samples.len() >= 12, "only {} samples of memory", samples.len());
    let peak = |samples: &[u64]| samples.iter().copied().max().unwrap_or_default();
    let (early, late) = (peak(&samples[..samples.len() / 3]), peak(&samples[samples.len() * 2 / 3..]));
    println!("{language}: {} MiB in the first third, {} MiB in the last", early >> 20, late >> 20);
    ensure!(late <= early + SLACK, "memory grew from {early} to {late} bytes");
    Ok(())
}
