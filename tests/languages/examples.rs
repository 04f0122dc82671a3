//! The guide's way, in each language: the starter, the examples, and a rebuild under a running daemon.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{repo_root, wait_within};

use super::Project;
use super::project::{BUILD_PATIENCE, says};
use crate::harness::Scenario;

for_each_language!(the_starter_passes_its_test_and_reloads, usually: rust; others: python js go c);
for_each_language!(the_examples_filter_and_mask, usually: rust; others: python js go c);
for_each_language!(the_soft_delete_keeps_its_row, usually: ; others: python js);

fn the_starter_passes_its_test_and_reloads(language: &str) -> Result<()> {
    let project = Project::new(language)?;
    project.build()?;
    project.run(&["test"])?.success()?;

    let built = project.folder().join("plugin.wasm");
    let scenario = Scenario::shared("CREATE TABLE t (id INT PRIMARY KEY, age INT)")?;
    let plugins = format!("plugins = [{{ path = '{}', config = {{ least = 18 }} }}]", built.display());
    scenario.configure(|config| config.table_keys = plugins)?;
    let _daemon = scenario.follow()?;
    let arrives =
        |id| wait_within(BUILD_PATIENCE, "a row arrives", || Ok(scenario.target_ids()?.contains(&id).then_some(())));
    scenario.on_source("INSERT INTO t VALUES (1, 17), (2, 18)")?;
    arrives(2)?;

    let names = ["src/lib.rs", "plugin.py", "plugin.js", "plugin.go", "plugin.c"];
    let file = names.into_iter().find(|name| project.folder().join(name).exists()).context("no source file")?;
    let (source, first) = (fs::read_to_string(project.folder().join(file))?, fs::read(&built)?);
    project.write(file, &source.replace(">=", ">= )"))?;
    says(&project.run(&["build"])?.exit_code(1)?, &[file, "plugin.wasm is unchanged"])?;
    ensure!(fs::read(&built)? == first, "a failed build changed plugin.wasm");

    project.write(file, &source.replace(">=", "<"))?;
    let hash = build_report(&project)?["hash"].clone();
    wait_within(BUILD_PATIENCE, "the new version runs", || {
        Ok((scenario.lontra.status()?["plugins"]["running"][0]["hash"] == hash).then_some(()))
    })?;
    scenario.on_source("INSERT INTO t VALUES (3, 18), (4, 17)")?;
    arrives(4)?;
    assert_eq!(scenario.target_ids()?, [2, 4]);
    Ok(())
}

fn the_examples_filter_and_mask(language: &str) -> Result<()> {
    let ids = run_example(language, "filter", "filter", json!({ "column": "k", "least": 0 }), "id")?;
    assert_eq!(ids, json!([1, 2]));
    let masked = run_example(language, "mask", "compute", json!({ "column": "c" }), "c")?;
    assert_eq!(masked, json!(["************1234", "****😀abc", "abc", null]));
    Ok(())
}

fn the_soft_delete_keeps_its_row(language: &str) -> Result<()> {
    let project = Project::empty(language)?;
    project.add(&format!("examples/plugins/{language}/soft-delete"))?;
    project.build()?;
    project.write("input.jsonl", r#"{"table":"shop.cards","kind":"delete","before":{"id":1}}"#)?;
    assert_eq!(project.images(&json!({}))?, [json!({ "id": 1, "deleted": 1 })]);
    Ok(())
}

/// Gives one column of what comes out.
fn run_example(language: &str, name: &str, interface: &str, config: Value, column: &str) -> Result<Value> {
    let project = Project::empty(language)?;
    project.add(&format!("examples/plugins/{language}/{name}"))?;
    assert_eq!(build_report(&project)?["interfaces"], json!([interface]));
    project.write("input.jsonl", &fs::read_to_string(repo_root().join("examples/plugins/input.jsonl"))?)?;
    let images = project.images(&config)?;
    Ok(images.iter().map(|image| image[column].clone()).collect())
}

fn build_report(project: &Project) -> Result<Value> {
    Ok(serde_json::from_str(&project.run(&["build", "--json"])?.success()?.stdout)?)
}
