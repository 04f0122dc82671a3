//! JavaScript and TypeScript: esbuild bundles the plugin with its packages, and componentize-qjs takes a snapshot of
//! QuickJS with that bundle loaded.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;

use super::toolchain::run;
use super::{Language, Project, read, write};
use crate::error::{Error, Result, printable};

pub const JS: Language = Language { name: "js", markers: &SOURCES, generate: |_| Ok(()), compile };

const SOURCES: [&str; 2] = ["plugin.ts", "plugin.js"];
const INSTALL: &str = "in the project, run `npm install --save-dev --save-exact componentize-qjs@0.5.0 esbuild@0.28.2` (Node.js 26 or later)";
/// Each interface, and the export that implements it.
const INTERFACES: [(&str, &str); 6] = [
    ("filter", "filter"),
    ("compute", "compute"),
    ("processor", "processor"),
    ("file-resolver", "fileResolver"),
    ("field-groups", "fieldGroups"),
    ("view", "view"),
];
const OTHER_EXPORTS: [&str; 2] = ["config", "setup"];

/// esbuild's account of a bundle.
#[derive(Deserialize)]
struct Metafile {
    outputs: BTreeMap<String, Output>,
}

#[derive(Deserialize)]
struct Output {
    exports: Vec<String>,
}

fn compile(project: &Project) -> Result<Vec<u8>> {
    let mut componentize = tool(project, "componentize-qjs")?;
    let source = SOURCES.into_iter().find(|source| project.root.join(source).is_file()).unwrap_or_default();
    let implemented = implemented(project, source)?;
    bundle(project, source, &implemented)?;

    let interfaces: Vec<_> = implemented.iter().map(|(interface, _)| *interface).collect();
    let world = project.world(&interfaces, &["wasi:random/random@0.2.0"])?;
    write(&world.join("deps/random.wit"), read(&project.sdk().join("runtime/random.wit"))?)?;
    componentize.current_dir(project.scratch());
    run(componentize.args(["--sync", "--js", "bundle.js", "--output", "js.wasm", "--wit"]).arg(world))?;
    read(&project.scratch().join("js.wasm"))
}

/// The project's own copy comes before one on the `PATH`.
fn tool(project: &Project, program: &str) -> Result<Command> {
    let mut own = project.root.ancestors().map(|folder| folder.join("node_modules/.bin").join(program));
    own.find(|path| path.is_file()).map_or_else(|| project.tool(program, INSTALL), |path| Ok(project.command(&path)))
}

fn esbuild(project: &Project, log_level: &str) -> Result<Command> {
    let mut esbuild = tool(project, "esbuild")?;
    esbuild.args(["--bundle", "--format=esm", "--alias:lontra=./.lontra/sdk/index.js", "--define:global=globalThis"]);
    esbuild.args(["--external:lontra:*", "--external:wasi:*"]).arg(format!("--log-level={log_level}"));
    Ok(esbuild)
}

/// Refuses any other export, since a misspelt one would be skipped in silence.
fn implemented(project: &Project, source: &str) -> Result<Vec<(&'static str, &'static str)>> {
    let into = ["--outfile=.lontra/build/alone.js", "--metafile=.lontra/build/alone.json"];
    run(esbuild(project, "warning")?.arg(source).args(into)).map_err(|error| {
        error.help("if an import is not found, run `npm install`; a plugin cannot use Node's own modules")
    })?;
    let metafile: Metafile = serde_json::from_slice(&read(&project.scratch().join("alone.json"))?)
        .map_err(|error| Error::setup(format!("cannot read esbuild's metafile: {error}")).help(INSTALL))?;
    let exports: Vec<_> = metafile.outputs.into_values().flat_map(|output| output.exports).collect();
    let names = INTERFACES.map(|(_, export)| export);
    let help = format!("export any of `{}`, and perhaps `config` and `setup`", names.join("`, `"));
    if let Some(stray) = exports.iter().find(|name| !names.iter().chain(&OTHER_EXPORTS).any(|known| known == name)) {
        return Err(Error::setup(format!("{source} exports `{}`, which means nothing", printable(stray))).help(help));
    }
    let found: Vec<_> = INTERFACES.into_iter().filter(|(_, name)| exports.iter().any(|given| given == name)).collect();
    if found.is_empty() { Err(Error::setup(format!("{source} exports no interface")).help(help)) } else { Ok(found) }
}

fn bundle(project: &Project, source: &str, implemented: &[(&str, &str)]) -> Result<()> {
    let mut entry = format!(
        "import '../sdk/runtime/index.js';\nimport * as plugin from '../../{source}';\n\
         import {{ setup as setupOf }} from '../sdk/guest/session.js';\nexport const setup = setupOf(plugin);\n"
    );
    entry.extend(implemented.iter().map(|(interface, name)| {
        format!(
            "import {{ {name} as {name}Of }} from '../sdk/guest/{interface}.js';\n\
             export const {name} = {name}Of(plugin.{name});\n"
        )
    }));
    write(&project.scratch().join("entry.js"), entry)?;
    let mut esbuild = esbuild(project, "error")?;
    esbuild.args([".lontra/build/entry.js", "--outfile=.lontra/build/bundle.js"]);
    run(esbuild.args(["--sourcemap=external", "--sources-content=false"]))?;

    // On the first line, so that it moves no other.
    let path = project.scratch().join("bundle.js");
    let mut map = read(&path.with_added_extension("map"))?;
    map.retain(|&byte| byte != b'\n');
    write(&path, [b"globalThis.lontraSourceMap = ".to_vec(), map, b"; ".to_vec(), read(&path)?].concat())
}
