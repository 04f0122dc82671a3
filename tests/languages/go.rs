//! What is particular to the Go SDK.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};
use testbed::{repo_root, run, tools};

use super::Project;
use super::probe::Probe;
use super::project::says;

#[test]
#[ignore = "run by --all-languages"]
fn values_packages_and_errors() -> Result<()> {
    let probe = Probe::new("go")?;
    probe.0.build()?;
    let letters = hex::encode(Sha256::digest("2.50"))[..8].replace(char::is_numeric, "");
    probe.gives(&[
        ("bigint unsigned", "big", json!(9007199254740995_u64)),
        ("date", "tokyo", json!("2024-03-01")),
        ("timestamp(2)", "tokyo", json!("2024-02-29 23:00:00.50")),
        ("bigint unsigned", "zero", json!(0)),
        ("text", "packages", json!(letters)),
        ("bigint unsigned", "goroutine", json!(42)),
        // Twice an instance's memory, in one call.
        ("bigint unsigned", "garbage", json!(1 << 20)),
    ])?;
    probe.fails(&[
        ("text", "nothing", "`Compute` did not set `out`"),
        ("text", "null", "`none` holds NULL, which does not fit Row.Text (plugin.go:"),
        ("text", "undeclared", "the plan does not read `id`"),
        ("text", "big", "`out` was given a value of type int64, which its type cannot hold"),
        ("bigint unsigned", "negative", "its type cannot hold"),
        ("double", "nan", "its type cannot hold"),
        ("text", "out of range", "panic: runtime error: index out of range [12] with length 8 (plugin.go:"),
    ])?;
    probe.refuses(json!({ "valeu": "1" }), "unknown field \"valeu\"")?;
    probe.refuses(json!({ "value": 1 }), "`value` must fit Go's string")?;
    probe.refuses(json!({ "reads": ["age"] }), "the table has no column `age`")?;

    let names: Vec<_> = (0..2_000).map(|n| json!({ "name": format!("name {n}") }).to_string()).collect();
    probe.0.write("input.jsonl", &names.join("\n"))?;
    let intact = probe.0.images(&json!({ "type": "bigint unsigned", "value": "kept", "reads": ["name"] }))?;
    assert!(intact.len() == 2_000 && intact.iter().all(|image| image["out"] == 1));
    Ok(())
}

#[test]
#[ignore = "run by --all-languages"]
fn a_plugin_that_is_not_exported_is_told_so() -> Result<()> {
    let project = Project::new("go")?;
    let source = fs::read_to_string(project.folder().join("plugin.go"))?;
    project.write("plugin.go", &source.replace("func init()", "func start()"))?;
    says(&project.run(&["build"])?.exit_code(2)?, &["exports no interface"])?;
    project.write("plugin.go", &source.replace("func main() {}", "").replace("func init()", "func main()"))?;
    project.build()?;
    says(&project.run(&["test"])?, &["call the Export functions in `init`"])
}

/// The SDK compiles only in a project, where its bindings are generated. Those are not ours to vet.
#[test]
#[ignore = "run by --all-languages"]
fn the_sdk_and_its_examples_pass_gofmt_and_vet() -> Result<()> {
    let (bin, project) = (tools::go()?, Project::new("go")?);
    let plugins = [
        "plugin-sdk/go/template",
        "examples/plugins/go/filter",
        "examples/plugins/go/mask",
        "tests/conformance/go",
        "tests/languages/go",
    ];
    let mut gofmt = Command::new(bin.join("gofmt"));
    assert_eq!(run(gofmt.current_dir(repo_root()).args(["-l", "plugin-sdk/go"]).args(plugins))?, "");
    plugins.iter().try_for_each(|plugin| {
        project.add(plugin)?;
        let mut go = Command::new(bin.join("go"));
        go.current_dir(project.folder()).envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]);
        run(go.args(["vet", ".", "lontra", "lontra/internal/abi/..."])).map(drop)
    })
}
