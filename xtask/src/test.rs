use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use testbed::{Options, Scratch, Server, repo_root};

use crate::cargo::{HOST, Host, cargo, show, target_dir};
use crate::{fuzz, plugins};

/// The module of the tests that build plugins. Those of them that are ignored need more than Rust and Python.
const LANGUAGES: &str = "languages::";

/// Each flag runs a slower suite in place of the usual one.
#[derive(clap::Args)]
pub struct Args {
    /// Soaks and huge inputs on a release build, and the fuzzers (alone with the filter `fuzz`)
    #[arg(long)]
    long: bool,
    /// The SQL cases on every supported server, with and without GTIDs
    #[arg(long)]
    all_servers: bool,
    /// The plugins of every language, built from source, on a release build
    #[arg(long)]
    all_languages: bool,
    /// Replicate with binaries that `cargo install` made from the package archive and from git
    #[arg(long)]
    install: bool,
    /// Run only the tests whose names contain this (with --all-servers, the cases)
    filter: Option<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let filter = args.filter.as_deref().unwrap_or_default();
    if !(args.long || args.all_servers || args.all_languages || args.install) {
        usual(filter)?;
    }
    if args.long && filter != "fuzz" {
        host_units(filter, true)?;
        let host = Host::release()?;
        show(integration(&host.binary())?.args([
            "--ignored",
            "--nocapture",
            "--skip",
            "all_servers",
            "--skip",
            LANGUAGES,
            filter,
        ]))?;
    }
    if args.long && matches!(filter, "" | "fuzz") {
        fuzz::run()?;
    }
    if args.all_servers {
        let host = Host::dev()?;
        let mut tests = integration(&host.binary())?;
        show(tests.args(["--ignored", "--nocapture", "all_servers"]).env("LONTRA_CASES", filter))?;
    }
    if args.all_languages {
        all_languages(filter)?;
    }
    if args.install {
        install()?;
    }
    Ok(())
}

/// Runs every suite even if one fails, so that one run shows all that is wrong.
fn usual(filter: &str) -> Result<()> {
    let host = Host::dev()?;
    let host_result = host_units(filter, false);
    let suites = [
        cargo("test -p lontra-plugin --"),
        cargo("test --manifest-path plugins/Cargo.toml --workspace --"),
        cargo("test -p testbed --"),
        integration(&host.binary())?,
    ];
    let results = suites.map(|mut suite| show(suite.arg(filter)));
    let failures = [host_result].into_iter().chain(results).chain([plugins::check()]).filter_map(Result::err);
    let failures: Vec<_> = failures.map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// On a release build, since a dev build is slow to compile a Python plugin.
fn all_languages(filter: &str) -> Result<()> {
    let host = Host::release()?;
    let mut tests = integration(&host.binary())?;
    show(tests.arg("--include-ignored").arg(format!("{LANGUAGES}{filter}")))
}

/// Some of them run real guests, and the schema's are checked against a real server.
fn host_units(filter: &str, long: bool) -> Result<()> {
    let (guests, server) = (plugins::build_test_guests()?, Server::start(Options::default())?);
    let mut tests = cargo(&format!("test {HOST} --"));
    tests
        .arg(filter)
        .env("LONTRA_TEST_GUESTS", guests)
        .env("LONTRA_TEST_MYSQL_URL", server.account("anything", &["ALL ON *.*".into()])?.url());
    show(tests.envs(long.then_some(("LONTRA_LONG", "1"))))
}

fn integration(binary: &Path) -> Result<Command> {
    // The tests spend much of their time waiting for servers.
    let threads =
        std::env::var("RUST_TEST_THREADS").unwrap_or((2 * std::thread::available_parallelism()?.get()).to_string());
    let mut tests = cargo("test -p lontra-tests --");
    // An error's backtrace would bury the daemon's log.
    tests.env("LONTRA_BIN", binary).env("RUST_TEST_THREADS", threads).env("RUST_LIB_BACKTRACE", "0");
    tests.env("LONTRA_TEST_GUESTS", plugins::build_test_guests()?);
    Ok(tests)
}

/// The git install takes the last commit, not the working tree.
fn install() -> Result<()> {
    let (scratch, target) = (Scratch::new()?, target_dir()?);
    show(&mut cargo("package -p lontra --locked --allow-dirty --no-verify"))?;
    let package = concat!("lontra-", env!("CARGO_PKG_VERSION"));
    let archive = target.join(format!("package/{package}.crate"));
    show(Command::new("tar").arg("-xzf").arg(archive).current_dir(scratch.path()))?;
    for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
        ensure!(scratch.path().join(package).join(licence).is_file(), "the package lacks {licence}");
    }

    let repository = format!("file://{}", repo_root().display());
    for (name, origin) in [("archive", &["--path", package][..]), ("git", &["--git", &repository, "lontra"])] {
        let root = scratch.path().join(name);
        // Cargo takes a git checkout for unchanged, and would hand back the last build of the working tree.
        show(&mut cargo("clean --release -p lontra"))?;
        let mut install = cargo("install --locked");
        show(
            install.current_dir(scratch.path()).args(origin).arg("--root").arg(&root).arg("--target-dir").arg(&target),
        )?;
        show(integration(&root.join("bin/lontra"))?.arg("mask::"))?;
    }
    Ok(())
}
