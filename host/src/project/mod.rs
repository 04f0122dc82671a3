//! A plugin author's folder: making one, and building it into `plugin.wasm`.
//!
//! All that Lontra owns in it is under `.lontra/`, which each build brings in line with the running binary. So a
//! project commits no SDK, and gets a newer one by being built again.

mod c;
mod component;
mod embedded;
mod go;
mod js;
mod python;
mod rust;
mod starter;
mod toolchain;
mod world;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, printable};

pub use starter::create;

pub const BUILT: &str = "plugin.wasm";
pub const LANGUAGES: &[&Language] = &[&rust::RUST, &python::PYTHON, &js::JS, &go::GO, &c::C];

pub struct Language {
    /// What `--lang` takes, and its folder in `plugin-sdk/`.
    pub name: &'static str,
    /// A folder that holds one of these files is a project in this language.
    markers: &'static [&'static str],
    /// Writes what an editor needs besides the SDK's files. It runs before each build, and needs no toolchain.
    generate: fn(&Project) -> Result<()>,
    /// Gives a component, or a core module with its WIT embedded.
    compile: fn(&Project) -> Result<Vec<u8>>,
}

impl Language {
    pub fn named(name: &str) -> Option<&'static Self> {
        LANGUAGES.iter().copied().find(|language| language.name == name)
    }
}

pub struct Project {
    /// Absolute.
    root: PathBuf,
    language: &'static Language,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let root = fs::canonicalize(folder)
            .map_err(|error| Error::usage(format!("cannot open {}: {error}", quoted(folder))))?;
        let mut found = LANGUAGES.iter().flat_map(|&language| {
            language.markers.iter().filter(|marker| root.join(marker).is_file()).map(move |marker| (language, marker))
        });
        let Some((language, marker)) = found.next() else {
            let markers: Vec<_> = LANGUAGES.iter().flat_map(|language| language.markers).copied().collect();
            return Err(Error::usage(format!("{} is not a plugin project", quoted(&root))).help(format!(
                "name a folder that holds one of `{}`; `lontra plugin new` makes one",
                markers.join("`, `")
            )));
        };
        if let Some((_, other)) = found.find(|(other, _)| other.name != language.name) {
            return Err(Error::usage(format!("{} holds both `{marker}` and `{other}`", quoted(&root)))
                .help("give each plugin a folder of its own"));
        }
        Ok(Self { root, language })
    }

    /// Replaces `plugin.wasm` in one step, and only with code that `accept` takes, since a daemon may be watching it.
    pub fn build<T>(&self, accept: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let _lock = self.lock()?;
        self.refresh()?;
        let code = (self.language.compile)(self)?;
        let accepted = accept(&code)?;
        let (staged, built) = (self.scratch().join("staged.wasm"), self.root.join(BUILT));
        write(&staged, code)?;
        fs::rename(staged, &built).map_err(cannot("write", &built))?;
        Ok(accepted)
    }

    fn lock(&self) -> Result<File> {
        let path = self.scratch().join("lock");
        write(&path, "")?;
        File::open(&path).and_then(|file| file.lock().map(|()| file)).map_err(cannot("lock", &path))
    }

    fn refresh(&self) -> Result<()> {
        write(&self.root.join(".lontra/.gitignore"), "# `lontra plugin build` rewrites this folder.\n*\n")?;
        embedded::unpack(&embedded::sdk(self.language), &self.sdk())?;
        embedded::unpack(&embedded::wit(), &self.wit())?;
        (self.language.generate)(self)
    }

    /// Holds `plugin-sdk/LANGUAGE/` without its template.
    fn sdk(&self) -> PathBuf {
        self.root.join(".lontra/sdk")
    }

    /// Holds the package `lontra:plugin`.
    fn wit(&self) -> PathBuf {
        self.root.join(".lontra/wit")
    }

    /// For whatever a toolchain makes on the way.
    fn scratch(&self) -> PathBuf {
        self.root.join(".lontra/build")
    }
}

/// Makes the file's folder too, and leaves an equal file untouched, which spares a toolchain a rebuild.
fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if holds(path, content.as_ref()) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).and_then(|()| fs::write(path, content)).map_err(cannot("write", path))
}

fn holds(path: &Path, content: &[u8]) -> bool {
    fs::read(path).is_ok_and(|held| held == content)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(cannot("read", path))
}

fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() { fs::remove_dir_all(folder).map_err(cannot("remove", folder)) } else { Ok(()) }
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| Error::setup(format!("cannot {verb} {}: {error}", quoted(path)))
}

fn quoted(path: &Path) -> String {
    format!("`{}`", printable(&path.to_string_lossy()))
}
