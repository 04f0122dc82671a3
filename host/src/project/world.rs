//! The world that a plugin is built for, where its toolchain needs to be told.

use std::path::PathBuf;

use super::{Project, embedded, write};
use crate::error::Result;

/// A package whose only world exports `setup` and `interfaces`, and has all of Lontra's imports and `imports` besides.
pub fn source(interfaces: &[&str], imports: &[&str]) -> String {
    let ours = ["log", "counter", "lookup"].map(|name| format!("import lontra:plugin/{name}@1.0.0; ")).concat();
    let others: String = imports.iter().map(|name| format!("import {name}; ")).collect();
    let exports = ["setup"].iter().chain(interfaces).map(|name| format!("export lontra:plugin/{name}@1.0.0; "));
    format!("package lontra:built; world built {{ {ours}{others}{}}}", exports.collect::<String>())
}

impl Project {
    /// A WIT folder that holds that package.
    pub(super) fn world(&self, interfaces: &[&str], imports: &[&str]) -> Result<PathBuf> {
        let folder = self.scratch().join("wit");
        embedded::unpack(&embedded::wit(), &folder.join("deps/lontra"))?;
        write(&folder.join("world.wit"), source(interfaces, imports))?;
        Ok(folder)
    }
}
