//! What a plugin file imports and exports, and whether that makes it a plugin. Nothing is compiled.

use std::borrow::Cow;

use wasmparser::component_types::ComponentEntityType;
use wasmparser::types::Types;
use wasmparser::{Parser, Payload, ValidPayload, Validator, WasmFeatures};
use wit_component::ComponentEncoder;

use super::exports::JOBS;
use super::log::shown;
use crate::error::{Error, Result};

const MAGIC: &[u8] = b"\0asm";
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";
const HOSTED_IMPORTS: [&str; 4] = ["types", "log", "counter", "lookup"];
const HOSTED_WASI: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];

pub struct Outline<'a> {
    /// A core module has been wrapped.
    pub(super) component: Cow<'a, [u8]>,
    /// Without those that are only types, and need nothing of the host.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl<'a> Outline<'a> {
    pub fn of(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(Error::usage("it is not WebAssembly").help("build the plugin, and name its .wasm file"));
        }
        if !bytes.starts_with(CORE_MODULE) {
            return Self::of_component(bytes.into()).map_err(damaged);
        }
        // This pass must come first: the encoder panics on a module that is cut short.
        let promised = interfaces_of_module(bytes).map_err(damaged)?;
        let wrapped = ComponentEncoder::default().validate(true).module(bytes).and_then(ComponentEncoder::encode);
        let outline = Self::of_component(wrapped.map_err(damaged)?.into()).map_err(damaged)?;
        // Wrapping drops any interface whose WIT is missing.
        match promised.iter().find(|&name| !outline.exports.iter().any(|export| export == name)) {
            Some(lost) => Err(damaged(format!("it exports `{lost}` without its WIT"))),
            None => Ok(outline),
        }
    }

    /// Validates all but the bodies of functions.
    fn of_component(component: Cow<'a, [u8]>) -> wasmparser::Result<Self> {
        let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
        let mut validator = Validator::new_with_features(WasmFeatures::all());
        for payload in Parser::new(0).parse_all(&component) {
            let payload = payload?;
            match (validator.payload(&payload)?, payload) {
                (_, Payload::Version { .. }) => depth += 1,
                (ValidPayload::End(types), _) if depth == 1 => imports.retain(|name: &String| needs_host(&types, name)),
                (ValidPayload::End(_), _) => depth -= 1,
                (_, Payload::ComponentImportSection(section)) if depth == 1 => {
                    section.into_iter().try_for_each(|item| item.map(|item| imports.push(item.name.name.into())))?;
                }
                (_, Payload::ComponentExportSection(section)) if depth == 1 => {
                    section.into_iter().try_for_each(|item| item.map(|item| exports.push(item.name.name.into())))?;
                }
                _ => {}
            }
        }
        Ok(Self { component, imports, exports })
    }

    /// The version of `lontra:plugin` that it was built for.
    pub fn wit_version(&self) -> Option<&str> {
        self.exports.iter().find_map(|name| Some(name.strip_prefix("lontra:plugin/")?.split_once('@')?.1))
    }

    /// The interfaces that it has besides `setup`, in the order in which they run, or else why it is refused.
    pub fn jobs(&self) -> Result<Vec<&'static str>> {
        hosted(&self.imports, "imports", &HOSTED_IMPORTS)?;
        let exports = hosted(&self.exports, "exports", &[&["setup"], JOBS].concat())?;
        let jobs: Vec<_> = JOBS.iter().copied().filter(|job| exports.contains(job)).collect();
        if jobs.is_empty() || !exports.contains(&"setup") {
            let help = format!("export `setup` with any of `{}`; `lontra plugin new` makes one", JOBS.join("`, `"));
            return Err(Error::usage("it is not a Lontra plugin").help(help));
        }
        match self.imports.iter().find(|name| !name.starts_with("lontra:") && !is_hosted_wasi(name)) {
            Some(foreign) => Err(mismatched(format!("it imports `{foreign}`"))),
            None => Ok(jobs),
        }
    }
}

/// Those of `lontra:`.
fn interfaces_of_module(bytes: &[u8]) -> wasmparser::Result<Vec<&str>> {
    let mut interfaces = Vec::new();
    for payload in Parser::new(0).parse_all(bytes) {
        let Payload::ExportSection(exports) = payload? else { continue };
        for export in exports {
            let interface = export?.name.split_once('#').map(|(interface, _)| interface);
            interfaces.extend(interface.filter(|interface| interface.starts_with("lontra:")));
        }
    }
    Ok(interfaces)
}

fn needs_host(types: &Types, import: &str) -> bool {
    let is_type = |kind: &ComponentEntityType| matches!(kind, ComponentEntityType::Type { .. });
    match types.component_item_for_import(import).map(|item| &item.ty) {
        Some(ComponentEntityType::Instance(id)) => !types[*id].exports.values().all(|item| is_type(&item.ty)),
        kind => !kind.is_some_and(is_type),
    }
}

fn is_hosted_wasi(name: &str) -> bool {
    let package = name.strip_prefix("wasi:").and_then(|rest| rest.split_once('/'));
    package.is_some_and(|(package, rest)| HOSTED_WASI.contains(&package) && rest.contains("@0.2."))
}

/// The `lontra:` interfaces among `names`. To pass over one that is not hosted could skip a mask in silence.
fn hosted<'a>(names: &'a [String], verb: &str, known: &[&str]) -> Result<Vec<&'a str>> {
    let check = |name: &'a String| {
        let interface = name.strip_prefix("lontra:plugin/").and_then(|rest| rest.split_once("@1."));
        interface.map(|(interface, _)| interface).filter(|interface| known.contains(interface)).ok_or_else(|| {
            Error::usage(format!("it {verb} `{}`, which this version of Lontra does not host", shown(name.as_bytes())))
                .help(format!("a plugin's {verb} may be `{}` of `lontra:plugin@1`", known.join("`, `")))
        })
    };
    names.iter().filter(|name| name.starts_with("lontra:")).map(check).collect()
}

pub(super) fn damaged(error: impl std::fmt::Display) -> Error {
    Error::usage(format!("it cannot be loaded: {}", shown(format!("{error:#}").as_bytes())))
        .help("the file may be cut short; build it again, for wasm32-unknown-unknown or wasm32-wasip2")
}

pub(super) fn mismatched(error: impl std::fmt::Display) -> Error {
    Error::usage(format!("it does not fit Lontra's WIT: {}", shown(format!("{error:#}").as_bytes())))
        .help("build it again with the WIT or SDK of this version; it may import only `lontra:plugin` and WASI 0.2")
}
