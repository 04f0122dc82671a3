//! A load that leaves a lasting mark if a copy misses or repeats any one of its changes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use fastrand::Rng;

use super::fill;
use crate::harness::Scenario;

const ROWS: u32 = 4000;

/// `tally` is only ever counted up, so its sum is the number of its changes.
pub fn schema() -> String {
    let document = "JSON_OBJECT('pad', REPEAT('x', 99), 'list', JSON_ARRAY())";
    [
        "CREATE TABLE moving (id BIGINT PRIMARY KEY, u INT UNIQUE, j JSON);
         CREATE TABLE names (name VARCHAR(20) COLLATE utf8mb4_unicode_ci, seq INT, n INT, PRIMARY KEY (name, seq), KEY (n));
         CREATE TABLE tally (id INT PRIMARY KEY, n INT);
         CREATE TABLE ledger (n INT);
         CREATE TABLE owners (id INT PRIMARY KEY);
         CREATE TABLE owned (id INT PRIMARY KEY, owner INT, FOREIGN KEY (owner) REFERENCES owners (id) ON DELETE CASCADE);"
            .to_owned(),
        fill("moving", ROWS, &format!("i * 1000000007, i, {document}")),
        fill("names", ROWS, "CONCAT(ELT(i % 4 + 1, 'É', 'b', 'A', 'z'), i % 97), i, i"),
        fill("tally", ROWS, "i, 0"),
        fill("ledger", 500, "i % 50"),
        fill("owners", 500, "i"),
        fill("owned", ROWS, "i, i % 500 + 1"),
    ]
    .concat()
}

/// Writes until `stop`. A statement that loses a deadlock or meets a duplicate is left out.
pub fn run(scenario: &Scenario, seed: u64, partial_images: bool, stop: &AtomicBool) -> Result<()> {
    let (mut connection, mut random) = (scenario.source.connect_to(&scenario.name)?, Rng::with_seed(seed));
    if partial_images {
        connection.run("SET binlog_row_image = MINIMAL /*!80003 , binlog_row_value_options = PARTIAL_JSON */")?;
    }
    while !stop.load(Relaxed) {
        let (n, far) = (random.u32(1..ROWS), random.u64(..u64::from(ROWS) * 1_000_000_007));
        let name = random.choice(["e", "B", "á", "Z"]).unwrap_or_default();
        let sql = match random.u8(..20) {
            0..4 => format!("UPDATE moving SET id = {far} + u WHERE u IN ({n}, {n} + 1, {n} + 2)"),
            4..6 => format!("UPDATE moving SET j = JSON_REPLACE(j, '$.pad', '{n}') WHERE u BETWEEN {n} AND {n} + 5"),
            6..8 => {
                format!("UPDATE moving SET u = NULL WHERE u = {n}; UPDATE moving SET u = {n} WHERE id > {far} LIMIT 1")
            }
            8..11 => format!("UPDATE names SET name = CONCAT('{name}', seq % 89) WHERE n IN ({n}, {n} + 1, {n} + 2)"),
            11..13 => format!("DELETE FROM names WHERE n = {n}; INSERT INTO names VALUES ('{name}', {far} % 1e9, {n})"),
            13..18 => format!("UPDATE tally SET n = n + 1 WHERE id % 400 = {n} % 400"),
            18 => format!("DELETE FROM ledger WHERE n = {n} % 50 LIMIT 1; INSERT INTO ledger VALUES ({n})"),
            _ => format!("DELETE FROM owners WHERE id = {n}"),
        };
        if connection.run(&format!("BEGIN; {sql}; COMMIT; DO SLEEP(0.01)")).is_err() {
            connection.run("ROLLBACK")?;
        }
    }
    Ok(())
}
