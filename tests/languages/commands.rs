//! `plugin new`, `build` and `inspect`, given what they must refuse.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Project;
use super::project::says;
use crate::harness::guest;

#[test]
fn new_refuses_a_bad_name_and_never_overwrites() -> Result<()> {
    let here = Project::empty("rust")?;
    let new = |name: &str| here.lontra.run(&["plugin", "new", "--lang", "python", "--", name]);
    for name in ["My Plugin", "9lives", "-x", "a\"b", "é", ".", "..", "lontra", &"a".repeat(65)] {
        says(&new(name)?.exit_code(2)?, &["cannot name a plugin", "help:"])?;
    }
    assert_eq!(fs::read_dir(here.folder())?.count(), 0);

    new("plugins/adults")?.success()?;
    here.write("plugins/adults/plugin.py", "mine")?;
    says(&new("plugins/adults")?.exit_code(2)?, &["already exists"])?;
    assert_eq!(fs::read_to_string(here.folder().join("plugins/adults/plugin.py"))?, "mine");
    says(&here.lontra.run(&["plugin", "new", "a", "--lang", "cobol"])?.exit_code(2)?, &["rust, python, js, go, c"])
}

#[test]
fn build_names_what_is_missing_with_its_fix() -> Result<()> {
    for (language, program, fix) in [
        ("rust", "cargo", "rustup"),
        ("python", "componentize-py", "pip install componentize-py=="),
        ("js", "componentize-qjs", "npm install"),
        ("go", "go", "go.dev"),
        ("c", "zig", "pip install ziglang"),
    ] {
        let project = Project::new(language)?;
        let build = project.lontra.spawn_with(&["plugin", "build"], &[("PATH", "")])?.wait()?;
        says(&build.exit_code(1)?, &[&format!("`{program}` is not on the PATH"), fix])?;
        ensure!(fs::read_to_string(project.folder().join(".gitignore"))?.contains("plugin.wasm"));
    }
    Ok(())
}

#[test]
fn build_needs_a_project_in_one_language() -> Result<()> {
    let project = Project::empty("rust")?;
    let build = |folder| project.lontra.run(&["plugin", "build", folder])?.exit_code(2);
    says(&build("absent")?, &["cannot open `absent`"])?;
    says(&build(".")?, &["is not a plugin project", "lontra plugin new"])?;
    project.write("plugin.py", "")?;
    project.write("plugin.js", "")?;
    says(&build(".")?, &["both `plugin.py` and `plugin.js`"])
}

#[test]
fn build_replaces_an_sdk_of_another_version() -> Result<()> {
    let project = Project::new("python")?;
    let sdk = project.folder().join(".lontra/sdk/lontra");
    let current = fs::read(sdk.join("plans.py"))?;
    fs::write(sdk.join("plans.py"), "older")?;
    fs::write(sdk.join("retired.py"), "older")?;
    project.lontra.spawn_with(&["plugin", "build"], &[("PATH", "")])?.wait()?;
    assert_eq!(fs::read(sdk.join("plans.py"))?, current);
    assert!(!sdk.join("retired.py").exists());
    Ok(())
}

#[test]
fn inspect_describes_a_plugin_and_says_why_another_is_refused() -> Result<()> {
    let project = Project::empty("rust")?;
    let inspect = |bytes: &[u8], status| -> Result<Value> {
        fs::write(project.folder().join("plugin.wasm"), bytes)?;
        let run = project.lontra.run(&["plugin", "inspect", "--json"])?.exit_code(status)?;
        Ok(serde_json::from_str(&run.stdout)?)
    };
    let code = fs::read(guest("email_domain")?)?;
    let report = inspect(&code, 0)?;
    assert_eq!(report["interfaces"], json!(["filter", "compute"]));
    assert_eq!(report["wit_version"], "1.0.0");
    assert_eq!(report["size"], code.len());
    assert_eq!(report["hash"], hex::encode(Sha256::digest(&code)));
    assert_eq!(report["refused"], Value::Null);
    ensure!(report["imports"].to_string().contains("lontra:plugin/log@1.0.0"), "{report}");

    for (bytes, cause) in [
        (&b"fn main() {}"[..], "not WebAssembly"),
        (&code[..code.len() / 2], "cannot be loaded"),
        (b"\0asm\x0d\0\x01\0", "not a Lontra plugin"),
        (&fs::read(guest("next_major")?)?, "@2.0.0`, which this version of Lontra does not host"),
    ] {
        let report = inspect(bytes, 1)?;
        ensure!(report["refused"]["cause"].as_str().is_some_and(|said| said.contains(cause)), "{report}");
    }
    says(&project.lontra.run(&["plugin", "inspect", "absent.wasm"])?.exit_code(2)?, &["cannot read"])
}
