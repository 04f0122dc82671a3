//! A code block that follows `<!-- file: PATH -->` shows that file, so the docs' examples are those that tests run.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use testbed::repo_root;

#[test]
fn code_blocks_match_their_files() -> Result<()> {
    let root = repo_root();
    let mut checked = 0;
    for page in [vec![root.join("README.md")], pages(&root.join("docs"))?, pages(&root.join("examples"))?].concat() {
        checked += check(&fs::read_to_string(&page)?).with_context(|| page.display().to_string())?;
    }
    ensure!(checked > 0, "no code block names its file");
    Ok(())
}

#[test]
fn a_block_that_differs_is_caught() -> Result<()> {
    let real = fs::read_to_string(repo_root().join("rustfmt.toml"))?;
    let page = |block: &str| format!("<!-- file: rustfmt.toml -->\n```toml\n{block}```\n");
    assert_eq!(check(&page(&real))?, 1);
    assert!(check(&page(&format!("{real}more = 1\n"))).is_err());
    assert!(check("<!-- file: rustfmt.toml -->\nNo block.\n").is_err());
    Ok(())
}

/// Gives the number of blocks.
fn check(page: &str) -> Result<usize> {
    let marked: Vec<_> = format!("\n{page}").split("\n<!-- file: ").skip(1).map(str::to_owned).collect();
    for text in &marked {
        let (path, rest) = text.split_once(" -->").context("a marker is not closed")?;
        let fenced = rest.trim_start().strip_prefix("```").with_context(|| format!("no block follows {path}"))?;
        let block: Vec<_> = fenced.lines().skip(1).take_while(|line| *line != "```").collect();
        let file = fs::read_to_string(repo_root().join(path)).with_context(|| format!("cannot read {path}"))?;
        ensure!(file.lines().eq(block), "the block differs from {path}, which holds:\n{file}");
    }
    Ok(marked.len())
}

fn pages(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() && ![".lontra", "node_modules", "target"].iter().any(|built| path.ends_with(built)) {
            found.extend(pages(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "md") {
            found.push(path);
        }
    }
    Ok(found)
}
