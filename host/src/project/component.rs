//! For compilers that know no WIT: bindings on the way in, and a component on the way out.

use std::fmt::Display;

use wasi_preview1_component_adapter_provider as adapters;
use wasmparser::{KnownCustom, Name, Parser, Payload};
use wit_bindgen_core::{Files, WorldGenerator};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{Resolve, WorldId};

use super::{Project, world};
use crate::error::{Error, Result};

/// A core module for WASI preview 1.
pub struct Module<'a> {
    /// Without DWARF, which the daemon does not read.
    bytes: Vec<u8>,
    pub exports: Vec<&'a str>,
    pub functions: Vec<&'a str>,
}

impl<'a> Module<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut module = Self { bytes: Vec::new(), exports: Vec::new(), functions: Vec::new() };
        let mut copied = 0;
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload.map_err(unusable)?;
            let Some((_, content)) = payload.as_section() else { continue };
            if !matches!(&payload, Payload::CustomSection(section) if section.name().starts_with(".debug_")) {
                module.bytes.extend(&bytes[copied..content.end as usize]);
            }
            copied = content.end as usize;
            module.note_names(payload).map_err(unusable)?;
        }
        Ok(module)
    }

    fn note_names(&mut self, payload: Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::ExportSection(exports) => {
                self.exports = exports.into_iter().map(|export| Ok(export?.name)).collect::<Result<_, _>>()?;
            }
            Payload::CustomSection(section) => {
                let KnownCustom::Name(names) = section.as_known() else { return Ok(()) };
                for names in names {
                    let Name::Function(functions) = names? else { continue };
                    self.functions = functions.into_iter().map(|it| Ok(it?.name)).collect::<Result<_, _>>()?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The SDK gives the module every interface. The component exports only `setup` and those that are named.
    pub fn into_component(mut self, project: &Project, interfaces: &[&str]) -> Result<Vec<u8>> {
        let World { resolve, id } = World::exporting(project, interfaces)?;
        wit_component::embed_component_metadata(&mut self.bytes, &resolve, id, StringEncoding::UTF8, false)
            .map_err(unusable)?;
        let (name, adapter) =
            (adapters::WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, adapters::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER);
        let mut encoder = ComponentEncoder::default();
        encoder
            .validate(true)
            .module(&self.bytes)
            .and_then(|encoder| encoder.adapter(name, adapter)?.encode())
            .map_err(unusable)
    }
}

/// For all of the WIT.
pub fn bindings(project: &Project, mut generator: Box<dyn WorldGenerator>) -> Result<Files> {
    let mut resolve = wit_bindgen_core::wit_parser::Resolve::default();
    let (package, _) = resolve.push_dir(project.wit()).map_err(unusable)?;
    let world = resolve.select_world(&[package], Some("plugin")).map_err(unusable)?;
    let mut files = Files::default();
    generator.generate(&mut resolve, world, &mut files).map_err(unusable)?;
    Ok(files)
}

struct World {
    resolve: Resolve,
    id: WorldId,
}

impl World {
    /// An import that the module does not call is left out of the component.
    fn exporting(project: &Project, interfaces: &[&str]) -> Result<Self> {
        let mut resolve = Resolve::default();
        resolve.push_dir(project.wit()).map_err(unusable)?;
        let package = resolve.push_str("built.wit", &world::source(interfaces, &[])).map_err(unusable)?;
        let id = resolve.select_world(&[package], None).map_err(unusable)?;
        Ok(Self { resolve, id })
    }
}

fn unusable(error: impl Display) -> Error {
    Error::setup(format!("cannot make the component: {error:#}"))
}
