//! One version of a plugin's code: read, compiled, and checked against the interfaces that are hosted.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};
use wasmtime::component::{Component, InstancePre};

use super::compile;
use super::engine::Runtime;
use super::exports::Indices;
use super::instance::State;
use super::outline::{Outline, damaged, mismatched};
use crate::error::{Error, Result, printable};

static STANDARD: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/plugins");
const MAX_FILE_BYTES: u64 = 256 << 20;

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
        let outline = Outline::of(bytes)?;
        let jobs = outline.jobs()?;
        let runtime = Runtime::get()?;
        let component = if is_reload {
            compile::beside_pipelines(&runtime.engine, &label(name), &outline.component)
        } else {
            Component::from_binary(&runtime.engine, &outline.component)
        };
        let component = component.map_err(damaged)?;
        let linked = runtime.linker.instantiate_pre(&component).map_err(mismatched)?;
        let indices = Indices::find(&linked, &jobs).map_err(mismatched)?;
        Ok(Self { name: name.to_owned(), hash: hash(bytes), runtime, linked, indices })
    }
}

pub fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn label(name: &str) -> String {
    format!("plugin `{name}`")
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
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
