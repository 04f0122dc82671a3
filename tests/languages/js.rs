//! What is particular to the JavaScript SDK.

use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testbed::{run, tools};

use super::Project;
use super::probe::Probe;
use super::project::says;

#[test]
#[ignore = "run by --all-languages"]
fn values_packages_and_errors() -> Result<()> {
    let probe = Probe::new("js")?;
    says(&probe.0.run(&["build"])?.exit_code(1)?, &["@noble/hashes", "npm install"])?;
    run(Command::new("npm").arg("install").current_dir(probe.0.folder()).env("PATH", tools::plugin_path("js")?))?;
    probe.0.build()?;
    let types = "bigint string string string string string object object";
    probe.gives(&[
        ("text", "Object.values(row).map((value) => typeof value).join(' ')", json!(types)),
        ("bigint", "row.BIG + 2n", json!(9007199254740995_u64)),
        ("decimal(6,2)", "1.005", json!("1.01")),
        ("decimal(6,2)", "-1e-7", json!("0.00")),
        ("decimal(6,0)", "-1250", json!("-1250")),
        ("datetime", "new Date(row.at + 'Z')", json!("2024-02-29 23:00:01")),
        ("datetime(4)", "new Date(row.at + 'Z')", json!("2024-02-29 23:00:00.5000")),
        ("text", "new TextDecoder().decode(row.raw)", json!("a\u{fffd}")),
        ("text", "new TextDecoder().decode(new TextEncoder().encode('é😀'))", json!("é😀")),
        ("blob", "sha256(new TextEncoder().encode('abc')).slice(0, 4)", json!("0xba7816bf")),
        ("int", "uuid().length", json!(36)),
    ])?;
    probe.fails(&[
        ("text", "fail(new Error('no'))", "Error: no (at plugin.ts:16 in evaluate"),
        ("text", "row.id", "the plan's reads do not include `id`"),
        ("text", "undefined", "`evaluate` did not set `out`"),
        ("text", "Promise.resolve('')", "cannot be async"),
        ("text", "'😀'.slice(1)", "`out` was given a value of type string that its type `text` cannot hold exactly"),
        ("bigint", "2 ** 53", "cannot hold exactly"),
        ("txet", "1", "`txet` is not a type"),
    ])?;
    let exact = probe.0.images(&json!({ "value": "big", "type": "bigint", "big": i64::MAX }))?;
    assert_eq!(exact[0]["out"], i64::MAX);
    probe.refuses(json!({}), "the config lacks the key `value`")?;
    probe.refuses(json!({ "valeu": "1" }), "unknown key `valeu`; the keys are `value`, `type`")?;
    probe.refuses(json!({ "value": "1", "reads": "id" }), "`reads` must be a list")?;
    probe.refuses(json!({ "value": "1", "reads": ["age"] }), "the table has no column `age`")?;
    probe.varies("fail(new PluginError(`drawn ${Math.random()}`))")
}

#[test]
#[ignore = "run by --all-languages"]
fn a_misspelt_export_and_a_node_module_fail_the_build() -> Result<()> {
    let project = Project::empty("js")?;
    for (source, message) in [
        ("export const filter = () => null, computee = () => null;", "exports `computee`"),
        ("export const config = {};", "exports no interface"),
        ("export { createHash as filter } from 'node:crypto';", "Node's own modules"),
        ("export const filter = () => null;\nthrow new Error('early');", "plugin.js:2"),
    ] {
        project.write("plugin.js", source)?;
        says(&project.run(&["build"])?.exit_code(1)?, &[message])?;
    }
    Ok(())
}
