//! What `lontra plugin inspect` and `build` say of a plugin file.

use std::path::Path;

use bytesize::ByteSize;
use serde::Serialize;

use crate::cli::{Exit, complain, say};
use crate::error::{Error, printable};
use crate::sandbox::{self, Outline};

#[derive(Serialize)]
pub struct Report {
    file: String,
    size: usize,
    /// As `lontra status` shows it.
    hash: String,
    wit_version: Option<String>,
    interfaces: Vec<&'static str>,
    exports: Vec<String>,
    imports: Vec<String>,
    pub refused: Option<Error>,
}

impl Report {
    pub fn of(file: &Path, bytes: &[u8]) -> Self {
        let outline = Outline::of(bytes);
        let jobs = outline.as_ref().map_err(Error::clone).and_then(Outline::jobs);
        let outline = outline.ok();
        Self {
            file: file.to_string_lossy().into_owned(),
            size: bytes.len(),
            hash: sandbox::hash(bytes),
            wit_version: outline.as_ref().and_then(Outline::wit_version).map(str::to_owned),
            interfaces: jobs.clone().unwrap_or_default(),
            exports: outline.iter().flat_map(|outline| outline.exports.clone()).collect(),
            imports: outline.map(|outline| outline.imports).unwrap_or_default(),
            refused: jobs.err(),
        }
    }

    pub fn show_briefly(&self) {
        let (file, size) = (printable(&self.file), ByteSize(self.size as u64));
        say(format_args!("built {file}: {}; {size}, hash {:.12}", self.interfaces.join(", "), self.hash));
    }

    pub fn show(&self, json: bool) -> Exit {
        if json {
            say(format_args!("{:#}", serde_json::json!(self)));
        } else {
            self.show_table();
        }
        let Some(error) = &self.refused else { return Exit::Done };
        complain(&error.clone().about(format_args!("`{}` would be refused", printable(&self.file))));
        Exit::Failed
    }

    fn show_table(&self) {
        let (wasi, others): (Vec<_>, Vec<_>) = self.imports.iter().partition(|name| name.starts_with("wasi:"));
        let mut imports: Vec<_> = others.into_iter().cloned().collect();
        imports.extend((!wasi.is_empty()).then(|| format!("{} of WASI's", wasi.len())));
        let interfaces = if self.refused.is_some() { self.exports.join(", ") } else { self.interfaces.join(", ") };
        for (label, value) in [
            ("file", self.file.clone()),
            ("interfaces", interfaces),
            ("WIT", self.wit_version.iter().map(|version| format!("lontra:plugin@{version}")).collect()),
            ("imports", imports.join(", ")),
            ("size", ByteSize(self.size as u64).to_string()),
            ("hash", self.hash.clone()),
        ] {
            say(format_args!("{label:<10}  {}", if value.is_empty() { "-".into() } else { printable(&value) }));
        }
    }
}
