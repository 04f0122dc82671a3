//! Go: `go build` makes a core module, and the `Export` functions that its linker kept decide what is exported.

use super::component::{self, Module};
use super::toolchain::run;
use super::{Language, Project, read, write};
use crate::error::{Error, Result};

pub const GO: Language = Language { name: "go", markers: &["go.mod"], generate, compile };

const INSTALL: &str = "install Go 1.26 or later from https://go.dev/dl";
/// The bindings import this module. The SDK has packages of its own in its place, so a build needs no network.
const UPSTREAM_RUNTIME: &str = "go.bytecodealliance.org/pkg/wit/";
const OWN_RUNTIME: &str = "lontra/internal/abi/";

const INTERFACES: [(&str, &str); 6] = [
    ("filter", "lontra.ExportFilter"),
    ("compute", "lontra.ExportCompute"),
    ("processor", "lontra.ExportProcessor"),
    ("file-resolver", "lontra.ExportFileResolver"),
    ("field-groups", "lontra.ExportFieldGroups"),
    ("view", "lontra.ExportView"),
];

fn generate(project: &Project) -> Result<()> {
    let options = wit_bindgen_go::Opts {
        format: wit_bindgen_go::Format::False,
        pkg_name: Some("lontra/internal/wit".into()),
        ..Default::default()
    };
    let folder = project.sdk().join("internal/wit");
    component::bindings(project, options.build())?.iter().try_for_each(|(name, content)| {
        write(&folder.join(name), String::from_utf8_lossy(content).replace(UPSTREAM_RUNTIME, OWN_RUNTIME))
    })
}

fn compile(project: &Project) -> Result<Vec<u8>> {
    let output = project.scratch().join("module.wasm");
    let mut go = project.tool("go", INSTALL)?;
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]);
    // The same source must give the same file, or each commit would look like a new version to the daemon.
    go.args(["build", "-trimpath", "-buildvcs=false", "-buildmode=c-shared", "-ldflags=-checklinkname=0"]);
    run(go.arg("-o").arg(&output).arg("."))?;
    let bytes = read(&output)?;
    let module = Module::parse(&bytes)?;
    let exported = INTERFACES.iter().filter(|(_, function)| module.functions.contains(function));
    let interfaces: Vec<_> = exported.map(|(interface, _)| *interface).collect();
    if interfaces.is_empty() {
        return Err(Error::usage("the plugin exports no interface")
            .help("call `lontra.ExportFilter`, `lontra.ExportCompute` or another `Export` function in `init`"));
    }
    module.into_component(project, &interfaces)
}
