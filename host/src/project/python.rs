//! Python: componentize-py imports the plugin, and takes a snapshot of the interpreter.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::toolchain::{failed, run};
use super::{Language, Project, cannot, holds, read, remove_folder, write};
use crate::error::Result;

pub const PYTHON: Language = Language { name: "python", markers: &[SOURCE], generate: |_| Ok(()), compile };

const SOURCE: &str = "plugin.py";
const INSTALL: &str = "run `pip install componentize-py==0.26.0`, or the same with `pipx`";
/// Each interface, and the class that a plugin inherits from to implement it.
const INTERFACES: [(&str, &str); 6] = [
    ("filter", "Filter"),
    ("compute", "Compute"),
    ("processor", "Processor"),
    ("file-resolver", "FileResolver"),
    ("field-groups", "FieldGroups"),
    ("view", "View"),
];
/// How the SDK says that the world is not the one that the plugin implements.
const CORRECTION: &str = "lontra-interfaces: ";

/// The world must be known before the plugin is imported. So the source gives a guess, which the SDK checks.
fn compile(project: &Project) -> Result<Vec<u8>> {
    let mut componentize = project.tool("componentize-py", INSTALL)?;
    let (packages, built) = (install_packages(project)?, project.scratch().join("python.wasm"));
    let world = project.world(&guess(&read(&project.root.join(SOURCE))?), &[])?;
    componentize
        .args(["--quiet", "--bindings-module", "wit_world", "-d"])
        .arg(world)
        .args(["componentize", "lontra_app", "-o"])
        .arg(&built);
    // Without a virtual environment it would take packages from whichever Python is on the PATH.
    componentize.arg("-p").arg(project.sdk()).args(["-p", ".", "-p"]).arg(&packages).env("VIRTUAL_ENV", &packages);

    let mut attempt = || -> Result<_> {
        let output = componentize.output().map_err(cannot("run", "componentize-py".as_ref()))?;
        Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
    };
    let mut failure = attempt()?;
    if let Some((_, rest)) = failure.as_ref().and_then(|said| said.rsplit_once(CORRECTION)) {
        project.world(&rest.split(';').next().unwrap_or_default().split(' ').collect::<Vec<_>>(), &[])?;
        failure = attempt()?;
    }
    let Some(said) = failure else { return read(&built) };
    eprintln!("{}", traceback(&said));
    if said.contains("ModuleNotFoundError") || said.contains("ImportError") {
        let help = "list packages in requirements.txt; one that needs a C extension cannot run in a plugin";
        return Err(failed(&componentize).help(help));
    }
    Err(failed(&componentize))
}

fn guess(source: &[u8]) -> Vec<&'static str> {
    let source = String::from_utf8_lossy(source);
    let inherits = |class| Regex::new(&format!(r"class \w+\([^)]*\b{class}\b")).is_ok_and(|re| re.is_match(&source));
    INTERFACES.iter().filter(|(_, class)| inherits(class)).map(|(interface, _)| *interface).collect()
}

/// Gives their folder, which is filled afresh whenever requirements.txt has changed.
fn install_packages(project: &Project) -> Result<PathBuf> {
    let (list, folder) = (project.root.join("requirements.txt"), project.root.join(".lontra/packages"));
    let wanted = if list.exists() { read(&list)? } else { Vec::new() };
    let installed = folder.join("installed.txt");
    if !holds(&installed, &wanted) {
        remove_folder(&folder)?;
        let is_package =
            |line: &str| !line.trim_start_matches('\u{feff}').trim().starts_with('#') && !line.trim().is_empty();
        if String::from_utf8_lossy(&wanted).lines().any(is_package) {
            pip_install(project, &list, &folder)?;
        }
        write(&installed, wanted)?;
    }
    Ok(folder)
}

fn pip_install(project: &Project, list: &Path, folder: &Path) -> Result<()> {
    let mut pip = project.tool("python3", "install Python 3 with pip, which fetches what requirements.txt lists")?;
    pip.args(["-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check", "--requirement"]);
    run(pip.arg(list).arg("--target").arg(folder)).map(drop)
}

/// Python's own account, without the toolchain's frames and its WASM backtrace.
fn traceback(said: &str) -> String {
    let Some((_, account)) = said.split_once("AssertionError: ").and_then(|(_, error)| error.split_once("Traceback"))
    else {
        return said.to_owned();
    };
    let (mut shown, mut in_own_frame) = (Vec::new(), false);
    for line in account.lines().skip(1).take_while(|line| *line != "Caused by:") {
        // Each folder of modules has a number, and the SDK's is 0.
        if let Some((folder, rest)) = line.strip_prefix("  File \"/").and_then(|path| path.split_once('/')) {
            in_own_frame = folder != "0" && !rest.starts_with("importlib/");
            shown.extend(in_own_frame.then(|| format!("  File \"{rest}")));
        } else if in_own_frame || !line.starts_with("    ") {
            shown.push(line.trim_start_matches("lontra.errors.Error: ").to_owned());
        }
    }
    shown.join("\n").trim_end().to_owned()
}
