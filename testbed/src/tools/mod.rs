//! Programs that the tests need. Each is taken from the `PATH` if the right version is there,
//! and otherwise fetched into the cache, without root.

mod compilers;
mod conda;
mod debian;
mod scripts;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use crate::{Flavor, run};

pub use compilers::{go, zig};
pub use scripts::{js_linters, js_toolchain, python_linters, python_toolchain};

const WASM_TARGET: &str = "wasm32-unknown-unknown";
const WASM_RUST: [&str; 2] = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"];
const MARIADB: [&str; 2] = ["mariadb-server-core", "mariadb-client-core"];

/// The cargo that started us, as if called from a shell.
pub fn cargo() -> Command {
    outside_cargo(Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into())))
}

/// A cargo that can build for `wasm32-unknown-unknown`.
pub fn wasm_cargo() -> Result<Command> {
    let libraries = run(Command::new("rustc").args(["--print", "target-libdir", "--target", WASM_TARGET]))?;
    if Path::new(libraries.trim()).is_dir() {
        return Ok(cargo());
    }
    let bin = conda::install(&WASM_RUST)?.join("bin");
    let mut cargo = outside_cargo(Command::new(bin.join("cargo")));
    // `cargo run` points the library path at its own toolchain.
    cargo.env("RUSTC", bin.join("rustc")).env_remove("CARGO").env_remove("LD_LIBRARY_PATH");
    Ok(cargo)
}

/// A `PATH` on which `lontra plugin build` finds the toolchain of a language, named as for `--lang`.
pub fn plugin_path(language: &str) -> Result<String> {
    path_with(match language {
        "rust" => Path::new(wasm_cargo()?.get_program()).parent().map(Path::to_owned).into_iter().collect(),
        "python" => python_toolchain()?,
        "js" => js_toolchain()?,
        "go" => vec![go()?],
        "c" => vec![zig()?],
        _ => bail!("there is no language `{language}`"),
    })
}

/// The `PATH`, with these folders first.
pub fn path_with(mut folders: Vec<PathBuf>) -> Result<String> {
    folders.retain(|folder| folder.is_absolute());
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    Ok(env::join_paths(folders)?.to_string_lossy().into_owned())
}

/// Some build scripts watch the variables that `cargo run` sets, and would run again whenever those come or go.
fn outside_cargo(mut cargo: Command) -> Command {
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub(crate) fn server(flavor: Flavor) -> Result<Command> {
    let mysqld = |version: &str, packages| {
        find("mysqld", &format!("Ver {version}"), || Ok(Command::new(conda::install(packages)?.join("bin/mysqld"))))
    };
    match flavor {
        Flavor::MySql57 => mysqld("5.7.", &["mysql=5.7"][..]),
        Flavor::MySql80 => mysqld("8.0.", &["mysql-server=8.0.33"]),
        Flavor::MySql84 => mysqld("8.4.", &["mysql-server=8.4.2"]),
        Flavor::MySql96 => mysqld("9.6.", &["mysql-server=9.6.0"]),
        Flavor::MariaDb => find("mariadbd", "Ver 10.11.", || debian::command(&MARIADB, "usr/sbin/mariadbd")),
    }
}

/// The script that makes a data folder for [`Flavor::MariaDb`], from the same installation as the server.
pub(crate) fn mariadb_installer() -> Result<Command> {
    let server = server(Flavor::MariaDb)?;
    let base = Path::new(server.get_program()).ancestors().nth(2).unwrap_or(Path::new("/usr"));
    let mut installer = Command::new(base.join("bin/mariadb-install-db"));
    installer.envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))));
    installer.arg("--no-defaults").arg(format!("--basedir={}", base.display()));
    Ok(installer)
}

/// The `mysql` client of MySQL 8.4, which talks to every flavor.
pub fn mysql_client() -> Result<Command> {
    find("mysql", "Ver 8.4.", || Ok(Command::new(conda::install(&["mysql-client=8.4.2"])?.join("bin/mysql"))))
}

pub fn mysqldump() -> Result<Command> {
    let install = || Ok(Command::new(conda::install(&["mysql-client=8.4.2"])?.join("bin/mysqldump")));
    find("mysqldump", "Ver 8.4.", install)
}

pub(crate) fn openssl() -> Result<Command> {
    find("openssl", "OpenSSL 3.", || Ok(Command::new(conda::install(&["openssl=3"])?.join("bin/openssl"))))
}

pub(crate) fn seaweedfs() -> Result<Command> {
    Ok(Command::new(conda::install(&["seaweedfs=4.18"])?.join("bin/weed")))
}

pub fn sysbench() -> Result<Command> {
    find("sysbench", "sysbench 1.", || {
        let mut sysbench = debian::command(&["sysbench"], "usr/bin/sysbench")?;
        let usr = Path::new(sysbench.get_program()).with_file_name("..");
        sysbench.env("LUA_PATH", usr.join("share/sysbench/?.lua"));
        // Its client library loads the method for MySQL 8's passwords from there.
        sysbench.env("MARIADB_PLUGIN_DIR", usr.join(format!("lib/{}-linux-gnu/libmariadb3/plugin", env::consts::ARCH)));
        Ok(sysbench)
    })
}

fn find(program: &str, version: &str, fetch: impl FnOnce() -> Result<Command>) -> Result<Command> {
    let ask = if program == "openssl" { "version" } else { "--version" };
    let fits = |path: &PathBuf| run(Command::new(path).arg(ask)).is_ok_and(|banner| banner.contains(version));
    on_path(program).filter(fits).map_or_else(fetch, |path| Ok(Command::new(path)))
}

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}
