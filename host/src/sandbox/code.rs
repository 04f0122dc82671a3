//! One version of a plugin's code: read, compiled, and checked against the interfaces that are hosted.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};
use wasmtime::component::{Component, InstancePre};
use wit_component::ComponentEncoder;

use super::compile;
use super::engine::Runtime;
use super::exports::{Indices, JOBS};
use super::instance::State;
use super::log::shown;
use crate::error::{Error, Result, printable};

static STANDARD: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/plugins");
const MAX_FILE_BYTES: u64 = 256 << 20;
const MAGIC: &[u8] = b"\0asm";
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";
const HOSTED_IMPORTS: [&str; 4] = ["types", "log", "counter", "lookup"];

pub struct Code {
    /// The standard name or the path, printable.
    pub name: String,
    /// SHA-256 of the file, in hex.
    pub hash: String,
    pub(super) runtime: &'static Runtime,
    pub(super) linked: InstancePre<State>,
    pub(super) indices: Indices,
}

impl Code {
    pub fn standard(name: &str) -> Result<Self> {
        let Some(file) = STANDARD.get_file(format!("{name}.wasm")) else {
            let names = STANDARD.files().filter_map(|file| Some(format!("`{}`", file.path().file_stem()?.display())));
            let names = names.collect::<Vec<_>>().join(", ");
            return Err(Error::usage(format!("there is no standard plugin `{}`", printable(name)))
                .help(format!("`use` takes {names}; name a file of your own with `path`")));
        };
        Self::compile(name, file.contents(), false).map_err(|error| error.about(label(name)))
    }

    /// Gives `known` back if the file still holds that version.
    pub fn from_file(path: &Path, known: Option<&Arc<Self>>) -> Result<Arc<Self>> {
        let name = printable(&path.to_string_lossy());
        let unreadable = |error| {
            Error::usage(format!("cannot read it: {error}"))
                .help("`path` names a .wasm file, relative to the config file")
        };
        let compiled =
            read(path).map_err(unreadable).and_then(|bytes| match known.filter(|known| known.hash == hash(&bytes)) {
                Some(known) => Ok(Arc::clone(known)),
                None => Self::compile(&name, &bytes, known.is_some()).map(Arc::new),
            });
        compiled.map_err(|error| error.about(label(&name)))
    }

    /// How messages name it.
    pub fn label(&self) -> String {
        label(&self.name)
    }

    fn compile(name: &str, bytes: &[u8], is_reload: bool) -> Result<Self> {
        let (component, promised) = as_component(bytes)?;
        let runtime = Runtime::get()?;
        let component = if is_reload {
            compile::beside_pipelines(&runtime.engine, &label(name), &component)
        } else {
            Component::from_binary(&runtime.engine, &component)
        };
        let component = component.map_err(damaged)?;
        let interfaces = component.component_type();
        hosted(interfaces.imports(&runtime.engine).map(|(name, _)| name), "imports", &HOSTED_IMPORTS)?;
        let known = [&["setup"], JOBS].concat();
        let exports = hosted(interfaces.exports(&runtime.engine).map(|(name, _)| name), "exports", &known)?;
        if let Some(lost) = promised.iter().find(|&&name| interfaces.get_export(&runtime.engine, name).is_none()) {
            return Err(damaged(format!("it exports `{lost}` without its WIT")));
        }
        if !(exports.contains(&"setup") && JOBS.iter().any(|job| exports.contains(job))) {
            let help = format!("export `setup` with any of `{}`; `lontra plugin new` makes one", JOBS.join("`, `"));
            return Err(Error::usage("it is not a Lontra plugin").help(help));
        }
        let linked = runtime.linker.instantiate_pre(&component).map_err(mismatched)?;
        let indices = Indices::find(&linked, &exports).map_err(mismatched)?;
        Ok(Self { name: name.to_owned(), hash: hash(bytes), runtime, linked, indices })
    }
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn label(name: &str) -> String {
    format!("plugin `{name}`")
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Also gives the `lontra:` interfaces that a core module exports, since wrapping drops any whose WIT is missing.
fn as_component(bytes: &[u8]) -> Result<(Cow<'_, [u8]>, Vec<&str>)> {
    if !bytes.starts_with(MAGIC) {
        return Err(Error::usage("it is not WebAssembly").help("build the plugin, and name its .wasm file"));
    }
    if !bytes.starts_with(CORE_MODULE) {
        return Ok((bytes.into(), Vec::new()));
    }
    // This pass must come first: the encoder panics on a module that is cut short.
    let mut promised = Vec::new();
    for payload in Parser::new(0).parse_all(bytes) {
        let Payload::ExportSection(exports) = payload.map_err(damaged)? else { continue };
        for export in exports {
            let interface = export.map_err(damaged)?.name.split_once('#').map(|(interface, _)| interface);
            promised.extend(interface.filter(|interface| interface.starts_with("lontra:")));
        }
    }
    let wrapped = ComponentEncoder::default().validate(true).module(bytes).and_then(|mut encoder| encoder.encode());
    Ok((wrapped.map_err(damaged)?.into(), promised))
}

/// The `lontra:` interfaces among `names`. To pass over one that is not hosted could skip a mask in silence.
fn hosted<'a>(names: impl Iterator<Item = &'a str>, verb: &str, known: &[&str]) -> Result<Vec<&'a str>> {
    let check = |name: &'a str| {
        let interface = name.strip_prefix("lontra:plugin/").and_then(|rest| rest.split_once("@1."));
        interface.map(|(interface, _)| interface).filter(|interface| known.contains(interface)).ok_or_else(|| {
            Error::usage(format!("it {verb} `{}`, which this version of Lontra does not host", shown(name.as_bytes())))
                .help(format!("a plugin's {verb} may be `{}` of `lontra:plugin@1`", known.join("`, `")))
        })
    };
    names.filter(|name| name.starts_with("lontra:")).map(check).collect()
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::usage(format!("it cannot be loaded: {}", shown(format!("{error:#}").as_bytes())))
        .help("the file may be cut short; build it again, for wasm32-unknown-unknown or wasm32-wasip2")
}

pub(super) fn mismatched(error: wasmtime::Error) -> Error {
    Error::usage(format!("it does not fit Lontra's WIT: {}", shown(format!("{error:#}").as_bytes())))
        .help("build it again with the WIT or SDK of this version; it may import only `lontra:plugin` and WASI 0.2")
}
