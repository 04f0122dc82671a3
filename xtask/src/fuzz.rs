//! Runs each target in `fuzz/` for a while.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use testbed::{cache_dir, cached, repo_root};

use crate::cargo::{cargo, show};

const CARGO_FUZZ: &str = "cargo-fuzz@0.13.2";
/// With the size of its longest input.
const TARGETS: [(&str, u32); 2] = [("events", 8192), ("ddl", 2048)];

pub fn run() -> Result<()> {
    let minutes = env::var("LONTRA_FUZZ_MINUTES").map_or(Ok(5), |text| text.parse::<NonZeroU32>().map(u32::from));
    let minutes = minutes.context("LONTRA_FUZZ_MINUTES must be a whole number above zero")?;
    let tool = cached(&format!("tools/{CARGO_FUZZ}"), |root| {
        show(cargo("install --debug --locked").arg(CARGO_FUZZ).arg("--root").arg(root))
    })?;
    for (target, longest) in TARGETS {
        // The fuzzer adds to the first folder, and only reads the second.
        let corpus = cache_dir().join("fuzz").join(target);
        fs::create_dir_all(&corpus)?;
        let mut fuzz = Command::new(tool.join("bin/cargo-fuzz"));
        // Only unsafe code needs a sanitizer, and without one stable Rust will do.
        fuzz.args(["fuzz", "run", "--sanitizer=none", "--features=engine", "--codegen-units=8", target]);
        fuzz.arg(corpus).arg(format!("fuzz/seeds/{target}")).args(["--", "-timeout=10", "-print_final_stats=1"]);
        fuzz.args([format!("-max_total_time={}", minutes.saturating_mul(60)), format!("-max_len={longest}")]);
        if target == "ddl" {
            let words = cache_dir().join("fuzz/ddl.dict");
            fs::write(&words, keywords()?)?;
            fuzz.arg(format!("-dict={}", words.display()));
        }
        show(fuzz.current_dir(repo_root()))?;
    }
    Ok(())
}

/// The parser's upper-case strings, as a libFuzzer dictionary. It compares them in a way that gives no other hint.
fn keywords() -> Result<String> {
    let mut words = BTreeSet::new();
    for file in fs::read_dir(repo_root().join("host/src/schema/parse"))? {
        let source = fs::read_to_string(file?.path())?;
        let is_keyword = |text: &&str| {
            text.len() > 1 && text.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_' | b' '))
        };
        words.extend(source.split('"').filter(is_keyword).map(|word| format!("\" {word} \"\n")));
    }
    Ok(words.into_iter().collect())
}
