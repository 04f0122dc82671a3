//! C: zig compiles the project's files with the SDK's, and the functions that they define decide what is exported.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::component::{self, Module};
use super::toolchain::run;
use super::{Language, Project, cannot, read, write};
use crate::error::{Error, Result};

pub const C: Language = Language { name: "c", markers: &["plugin.c"], generate: |_| Ok(()), compile };

const INSTALL: &str = "run `pip install ziglang`, or get Zig from https://ziglang.org/download; it compiles C too";
const FLAGS: [&str; 6] = [
    "--target=wasm32-wasi",
    "-mcpu=generic+bulk_memory+simd128",
    "-mexec-model=reactor",
    "-O2",
    "-g0",
    "-Wl,-z,stack-size=1048576",
];
/// The author's flags, one to a line. Editors read it too.
const FLAGS_FILE: &str = "compile_flags.txt";

/// Each interface, with the functions of `lontra.h` that make it up.
const INTERFACES: [(&str, &[&str]); 6] = [
    ("filter", &["lontra_filter_plan", "lontra_filter"]),
    ("compute", &["lontra_compute_plan", "lontra_compute"]),
    ("processor", &["lontra_process_plan", "lontra_process"]),
    ("file-resolver", &["lontra_files_plan", "lontra_files"]),
    ("field-groups", &["lontra_groups"]),
    ("view", &["lontra_view"]),
];

fn compile(project: &Project) -> Result<Vec<u8>> {
    let mut zig = zig(project)?;
    write_bindings(project)?;
    let output = project.scratch().join("module.wasm");
    zig.arg("cc").args(FLAGS).arg("-I").arg(project.sdk()).arg("-I").arg(project.scratch()).args(own_flags(project)?);
    run(zig.args(sources(&project.root)?).args(sources(&project.sdk().join("src"))?).arg("-o").arg(&output))?;
    let bytes = read(&output)?;
    let module = Module::parse(&bytes)?;
    let interfaces = defined(&module.exports)?;
    module.into_component(project, &interfaces)
}

/// pip installs Zig as a Python module, with no `zig` on the `PATH`.
fn zig(project: &Project) -> Result<Command> {
    let module_of = |python| {
        let mut zig = project.tool(python, INSTALL).ok()?;
        zig.args(["-m", "ziglang"]);
        Some(zig)
    };
    let has_module = |python: &&'static str| {
        module_of(*python).is_some_and(|mut zig| zig.arg("version").output().is_ok_and(|it| it.status.success()))
    };
    project
        .tool("zig", INSTALL)
        .or_else(|missing| ["python3", "python"].into_iter().find(has_module).and_then(module_of).ok_or(missing))
}

fn write_bindings(project: &Project) -> Result<()> {
    let interfaces = INTERFACES.iter().map(|(name, _)| *name).chain(["setup", "log", "counter", "lookup"]);
    let prefixes = interfaces.map(|name| (name, format!("wit_{}", name.replace('-', "_"))));
    let prefixes = prefixes.chain([("types", "wit".to_owned())]);
    let options = wit_bindgen_c::Opts {
        no_object_file: true,
        no_sig_flattening: true,
        rename_world: Some("wit".into()),
        rename: prefixes.map(|(name, prefix)| (format!("lontra:plugin/{name}@1.0.0"), prefix)).collect(),
        ..Default::default()
    };
    let files = component::bindings(project, options.build())?;
    files.iter().try_for_each(|(name, content)| write(&project.scratch().join(name), content))
}

fn own_flags(project: &Project) -> Result<Vec<String>> {
    let path = project.root.join(FLAGS_FILE);
    let bytes = if path.exists() { read(&path)? } else { Vec::new() };
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.map_err(cannot("read", folder))?;
    // Editors keep hidden copies.
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| path.extension() == Some("c".as_ref()) && !is_hidden(path));
    paths.sort();
    Ok(paths)
}

/// Half an interface is refused: to pass over a misspelled function could skip a mask in silence.
fn defined(exports: &[&str]) -> Result<Vec<&'static str>> {
    let mut interfaces = Vec::new();
    for (interface, functions) in INTERFACES {
        let Some(present) = functions.iter().find(|function| exports.contains(function)) else { continue };
        if let Some(absent) = functions.iter().find(|function| !exports.contains(function)) {
            return Err(Error::usage(format!("the plugin defines `{present}` but not `{absent}`"))
                .help("define both, as the end of `lontra.h` declares them"));
        }
        interfaces.push(interface);
    }
    if interfaces.is_empty() {
        return Err(Error::usage("the plugin defines no interface")
            .help("include `lontra.h`, and define `lontra_filter_plan` and `lontra_filter`, or others from its end"));
    }
    Ok(interfaces)
}
