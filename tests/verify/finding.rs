//! Damage on a quiet pair is found, named and repaired.

use anyhow::Result;

use super::{MASK, copied, fill, verify};

fn three_faults_among(rows: u32, table_keys: &str) -> Result<()> {
    let schema = "CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(64), note VARCHAR(40));";
    let scenario = crate::copy::empty_target(schema, "")?;
    let values = "i * 2, CONCAT('user', i, '@example.com'), CONCAT('note ', i)";
    scenario.on_source(&format!("SET cte_max_recursion_depth = {rows}; {}", fill("t", rows, values)))?;
    scenario.configure(|config| config.table_keys = table_keys.into())?;
    scenario.lontra.spawn(crate::harness::CATCH_UP)?.wait_within(std::time::Duration::from_secs(1800))?.success()?;
    let before = testbed::compare::Snapshot::take(&scenario.target, &scenario.name)?;
    let equal = verify(&scenario, &[], 0)?;
    assert_eq!(equal.of("t")["rows"], rows);
    assert_eq!(equal.of("t")["checksummed"], if table_keys.is_empty() { rows } else { 0 });

    let (last, gap) = (2 * rows, rows + 1);
    scenario.on_target(&format!(
        "UPDATE t SET note = 'nOte 7' WHERE id = 14; DELETE FROM t WHERE id = {last}; INSERT INTO t VALUES ({gap}, '', '')"
    ))?;
    let found = verify(&scenario, &[], 1)?;
    let expected =
        ["different {id:14} [note]".to_owned(), format!("extra {{id:{gap}}} []"), format!("missing {{id:{last}}} []")];
    assert_eq!((found.counts("t"), found.examples("t")), ([1, 1, 1], expected.to_vec()));

    let repaired = verify(&scenario, &["--repair"], 0)?;
    assert_eq!((repaired.counts("t"), &repaired.of("t")["repaired"]["extra"]), ([0; 3], &1.into()));
    assert!(testbed::compare::Snapshot::take(&scenario.target, &scenario.name)? == before);
    Ok(())
}

#[test]
fn a_changed_byte_a_missing_row_and_an_extra_row_are_found_and_repaired() -> Result<()> {
    three_faults_among(22_000, "")?;
    three_faults_among(6000, MASK)
}

#[test]
#[ignore = "run by `cargo xtask test --long`"]
fn three_faults_among_a_million_rows() -> Result<()> {
    three_faults_among(1_000_000, "")?;
    three_faults_among(1_000_000, MASK)
}

/// A table's name, its columns, its rows, and damage that a careless checksum or comparison would miss.
const SUBTLE: [[&str; 4]; 14] = [
    ["null_or_empty", "a TEXT", "(1, NULL)", "SET a = ''"],
    ["null_moves", "a INT, b INT", "(1, NULL, 5)", "SET a = 5, b = NULL"],
    ["boundary", "a VARCHAR(9), b VARCHAR(9)", "(1, 'x,', 'y')", "SET a = 'x', b = ',y'"],
    ["float_bits", "a FLOAT", "(1, 1.0000001)", "SET a = 1.0000002"],
    ["zero_sign", "a DOUBLE", "(1, 0e0)", "SET a = -1e0; UPDATE zero_sign SET a = a * 0e0"],
    ["spaces", "a VARCHAR(9) COLLATE utf8mb4_general_ci", "(1, 'x')", "SET a = 'x '"],
    ["letter_case", "a CHAR(9) CHARSET latin1, b CHAR(9) CHARSET utf16", "(1, 'é', 'é')", "SET a = 'É'"],
    ["swapped", "a INT", "(1, 10), (2, 20)", "SET a = 30 - a"],
    ["same_crc", "a VARCHAR(9)", "(1, 'plumless')", "SET a = 'buckeroo'"],
    ["large", "a LONGBLOB", "(1, REPEAT('x', 5000000))", "SET a = INSERT(a, 4999999, 1, 'y')"],
    ["json_type", "a JSON", "(1, JSON_ARRAY(DATE '2024-01-31'))", "SET a = JSON_ARRAY('2024-01-31')"],
    ["fraction", "a TIMESTAMP(6)", "(1, '2024-01-31 09:00:00')", "SET a = a + INTERVAL 1 MICROSECOND"],
    ["bits", "a BIT(9), b SET('x', 'y')", "(1, 44, 'x')", "SET a = 300"],
    ["unique_swap", "a INT UNIQUE", "(1, 1), (2, 2)", "SET a = a + 10; UPDATE unique_swap SET a = 13 - a"],
];

#[test]
fn subtle_damage_is_found_by_the_checksums_and_repaired() -> Result<()> {
    let make = |[name, columns, rows, _]: [&str; 4]| {
        format!("CREATE TABLE {name} (id INT PRIMARY KEY, {columns}); INSERT INTO {name} VALUES {rows};")
    };
    let others = "CREATE TABLE keyless (n INT); INSERT INTO keyless VALUES (1), (1), (3);
                  CREATE TABLE names (name VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY); INSERT INTO names VALUES ('é');";
    let scenario = copied(&(SUBTLE.map(make).concat() + others), "")?;
    let equal = verify(&scenario, &[], 0)?;
    assert!(equal.tables.iter().all(|table| table["checksummed"] == table["rows"]), "{}", equal.output);

    scenario.on_target(&SUBTLE.map(|[name, .., damage]| format!("UPDATE {name} {damage};")).concat())?;
    scenario.on_target("UPDATE keyless SET n = 2 WHERE n = 1; UPDATE names SET name = 'E'")?;
    let found = verify(&scenario, &[], 1)?;
    for [name, _, rows, _] in SUBTLE {
        assert_eq!(found.counts(name), [0, 0, 1 + rows.matches("), (").count() as u64], "{name}");
    }
    assert_eq!(found.counts("keyless"), [2, 2, 0]);
    assert_eq!(found.examples("names"), ["extra {name:E} []", "missing {name:é} []"]);

    let text = scenario.lontra.run(&["verify", "--table", &format!("{}.null_*", scenario.name)])?.exit_code(1)?.stdout;
    assert!(text.contains("different  id = 1: a, b") && text.contains("0 equal, 2 different"), "{text}");
    scenario.lontra.run(&["verify", "--table", "no.such"])?.exit_code(2)?;

    let daemon = scenario.follow()?;
    verify(&scenario, &["--repair"], 0)?;
    scenario.same()?;
    scenario.ends_equal(daemon)
}

#[test]
fn more_differences_than_fit_in_memory_are_all_counted_and_few_are_listed() -> Result<()> {
    let scenario = copied(&format!("CREATE TABLE t (id INT PRIMARY KEY, n INT); {}", fill("t", 6000, "i, i")), "")?;
    scenario.configure(|config| config.pipeline_keys = "memory = '16MiB'".into())?;
    scenario.on_target("UPDATE t SET id = -id WHERE id % 2; UPDATE t SET n = 0 WHERE id BETWEEN 1 AND 1200")?;
    let found = verify(&scenario, &[], 1)?;
    assert_eq!((found.counts("t"), found.examples("t").len()), ([3000, 3000, 600], 30));
    verify(&scenario, &["--repair"], 0)?;
    scenario.same()
}

#[test]
fn reads_keep_to_the_rate() -> Result<()> {
    let scenario = copied(&format!("CREATE TABLE t (id INT PRIMARY KEY); {}", fill("t", 44, "i")), "")?;
    for table_keys in ["", "shared = true"] {
        scenario.configure(|config| {
            (config.pipeline_keys, config.table_keys) = ("read_rate = 16".into(), table_keys.into())
        })?;
        let began = std::time::Instant::now();
        assert_eq!(verify(&scenario, &[], 0)?.of("t")["rows"], 44);
        assert!(began.elapsed().as_secs() >= 2);
    }
    Ok(())
}
