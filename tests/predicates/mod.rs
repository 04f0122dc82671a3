//! `where` lets through the rows that the source's own `SELECT … WHERE` finds.

mod generate;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::harness::Scenario;

/// `where` reads a TIMESTAMP in UTC, and takes zero dates.
const SESSION: &str = "SET time_zone = '+00:00', sql_mode = ''";

#[test]
fn random_predicates_keep_the_rows_that_mysql_selects() -> Result<()> {
    agrees_at_random(1)
}

#[test]
#[ignore = "long"]
fn many_more_random_predicates_keep_the_rows_that_mysql_selects() -> Result<()> {
    (2..=30).try_for_each(agrees_at_random)
}

fn agrees_at_random(seed: u64) -> Result<()> {
    let mut random = Rng::with_seed(seed);
    let rows = generate::rows(&mut random, 54);
    let predicates: Vec<_> = (0..150).map(|_| generate::predicate(&mut random, 2)).collect();
    agrees(&generate::definition(), &rows, &predicates).map_err(|error| error.context(format!("seed {seed}")))
}

#[test]
fn every_latin_letter_equals_the_letters_that_it_does_in_mysql() -> Result<()> {
    let collations = ["utf8mb4_0900_ai_ci", "utf8mb4_unicode_520_ci", "utf8mb4_unicode_ci", "utf8mb4_general_ci"];
    let letters = ('\u{c0}'..'\u{250}').chain('\u{1e00}'..'\u{1f00}');
    let rows: Vec<_> = letters.map(|letter| format!("({}, '{letter}')", u32::from(letter))).collect();
    let lists =
        ["'a','e','i','o','u'", "'d','h','l','s','y','z'", "'ae','oe','ss','ij','dz','lj'", "'ø','þ','æ','ŋ','ɓ'"];
    let predicates = collations.iter().flat_map(|name| lists.map(|list| format!("v COLLATE {name} IN ({list})")));
    agrees("(id INT PRIMARY KEY, v VARCHAR(1)) CHARSET utf8mb4", &rows.join(","), &predicates.collect::<Vec<_>>())
}

/// Fans one table out to a table for each predicate.
fn agrees(definition: &str, rows: &str, predicates: &[String]) -> Result<()> {
    let scenario = Scenario::shared("")?;
    let db = &scenario.name;
    let mut source = scenario.source.connect_to(db)?;
    source.run(&format!("{SESSION}; CREATE TABLE t {definition}; CREATE TABLE oracle LIKE t"))?;
    source.run(&format!("INSERT INTO oracle VALUES {rows}"))?;

    // The server refuses some, for an overflow or a mix of collations.
    let ask = |predicate| {
        Some((predicate, source.rows::<u32>(&format!("SELECT id FROM oracle WHERE {predicate} ORDER BY id")).ok()?))
    };
    let answers: Vec<_> = predicates.iter().filter_map(ask).collect();
    ensure!(answers.len() * 5 > predicates.len() * 4, "the server took only {} predicates", answers.len());

    let mut target = scenario.target.connect_to(db)?;
    let mut entries = Vec::new();
    for (index, (predicate, _)) in answers.iter().enumerate() {
        target.run(&format!("CREATE TABLE t{index} (id INT PRIMARY KEY)"))?;
        entries
            .push(format!("to = '{db}.t{index}'\ninclude = ['id']\nwhere = {}\n", serde_json::to_string(predicate)?));
    }
    scenario.configure(|config| {
        config.from = format!("{db}.t");
        config.table_keys = entries.join(&format!("[[pipelines.{db}.tables]]\nfrom = '{db}.t'\n"));
    })?;
    scenario.catch_up()?;
    source.run("INSERT INTO t SELECT * FROM oracle")?;
    scenario.catch_up()?;

    let mut faults = Vec::new();
    for (index, (predicate, expected)) in answers.iter().enumerate() {
        let arrived: Vec<u32> = target.rows(&format!("SELECT id FROM t{index} ORDER BY id"))?;
        if arrived != *expected {
            faults.push(format!("{predicate}\n  selected {expected:?}\n  arrived {arrived:?}"));
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}
