//! Lists the files in `cases/`, so that each is a test with a name of its own.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=cases");
    let mut tests = String::new();
    for entry in fs::read_dir("cases")? {
        let path = entry?.path();
        let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".sql")) else { continue };
        // A case for other servers runs under `--all-servers`.
        let text = fs::read_to_string(&path)?;
        if text.lines().filter_map(|line| line.strip_prefix("-- @only ")).all(|only| "mysql-8.4".starts_with(only)) {
            tests += &format!("#[test] fn {}() -> Result<()> {{ holds({name:?}) }}\n", name.replace('-', "_"));
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("cases.rs"), tests)
}
