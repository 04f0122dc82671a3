//! What is particular to the C SDK.

use anyhow::Result;
use serde_json::json;

use super::Project;
use super::probe::Probe;
use super::project::says;

#[test]
#[ignore = "run by --all-languages"]
fn values_json_and_errors() -> Result<()> {
    let probe = Probe::new("c")?;
    probe.0.build()?;
    let document = r#"{ "s": "\"\\\/\t\u00e9\u4e2d\ud83d\ude00é", "n": [1, -2.5e1], "o": {"b": null}, "b": true }"#;
    probe.gives(&[
        ("bigint unsigned", "big", json!(9007199254741035_u64)),
        ("text", "long", json!(format!("{:>300}", "x"))),
        ("text", document, json!("\"\\/\té中😀é -24 1")),
    ])?;
    probe.fails(&[
        ("text", "nothing", "`lontra_compute` did not set `out`"),
        ("text", "twice", "`out` was set twice"),
        ("text", "null", "`none` holds NULL, which does not fit `lontra_get_text`"),
        ("text", "undeclared", "the plan does not read `id`"),
        ("text", "big", "`out` was given a signed integer that its type cannot hold"),
        ("bigint unsigned", "negative", "its type cannot hold"),
        ("double", "nan", "its type cannot hold"),
        ("text", "cut", "   cut"),
        ("text", r#"{"s": "\ud83d"}"#, "not JSON"),
        ("text", r#"{"s": "a\"#, "not JSON"),
        ("text", r#"{"s": "a"} x"#, "not JSON, at byte 11"),
        ("text", &"[".repeat(10_000), "not JSON, at byte 201"),
    ])?;
    probe.refuses(json!({}), "`value` is missing: it takes a string")?;
    probe.refuses(json!({ "value": 1 }), "`value` must be a string")?;
    probe.refuses(json!({ "value": "", "count": 1.5 }), "`count` must be an integer")?;
    probe.refuses(json!({ "value": "", "count": u64::MAX }), "`count` must be an integer")?;
    probe.refuses(json!({ "value": "", "type": "text", "reads": ["age"] }), "the table has no column `age`")?;

    // The first output makes the WASI adapter take memory, which must outlast the call.
    probe.0.write("input.jsonl", &"{\"big\":1}\n".repeat(2_000))?;
    let printed = probe.0.images(&json!({ "type": "number", "value": "print", "reads": [] }))?;
    assert!(printed.len() == 2_000 && printed.iter().all(|image| image["out"] == 5));
    Ok(())
}

#[test]
#[ignore = "run by --all-languages"]
fn a_misspelt_function_fails_the_build() -> Result<()> {
    let project = Project::empty("c")?;
    let plan = "void lontra_filter_plan(lontra_plan *plan) {}";
    project.write("plugin.c", &format!("#include <lontra.h>\n{plan}\nbool lontra_fliter(void) {{ return 1; }}"))?;
    says(&project.run(&["build"])?.exit_code(2)?, &["defines `lontra_filter_plan` but not `lontra_filter`"])?;
    project.write("plugin.c", "#include <lontra.h>\n")?;
    says(&project.run(&["build"])?.exit_code(2)?, &["defines no interface"])
}

/// The flags apply to the SDK's own files too.
#[test]
#[ignore = "run by --all-languages"]
fn the_sdk_and_its_examples_compile_without_a_warning() -> Result<()> {
    let project = Project::empty("c")?;
    ["plugin-sdk/c/template", "examples/plugins/c/filter", "examples/plugins/c/mask"].iter().try_for_each(|plugin| {
        project.add(plugin)?;
        project.write("compile_flags.txt", "\u{feff}-Wall\r\n-Wextra\r\n\r\n-Werror\r\n")?;
        project.build().map(drop)
    })
}
