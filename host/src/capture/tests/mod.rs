//! Real binlogs, whole and damaged.

pub mod replay;

use bytes::Bytes;

use super::Item;
use crate::change::ServerKind;
use crate::schema::{Definitions, Forwarder};
use replay::{Copies, Veil};

const MYSQL: ServerKind = ServerKind { mariadb: false, version: 80402, lower_case_names: false };
const MARIADB: ServerKind = ServerKind { mariadb: true, version: 101_119, lower_case_names: false };

/// From MySQL 8.4: three DDL statements and four transactions, of which one is compressed.
const SAMPLE: &[u8] = include_bytes!("sample.binlog");

/// What reaches the target from a file, a line for each transaction or statement, and whether it ends in a fault.
fn read(file: &[u8], kind: ServerKind) -> (Vec<String>, bool) {
    let mut rest = file.get(4..).unwrap_or_default();
    // As a source cuts it up, by the size in each header.
    let events = std::iter::from_fn(|| {
        let size = rest.get(9..13).map_or(usize::MAX, |size| u32::from_le_bytes(size.try_into().unwrap()) as usize);
        (!rest.is_empty()).then(|| Bytes::copy_from_slice(rest.split_off(..size.min(rest.len())).unwrap()))
    });
    let (mut lines, mut failed, mut forwarder) = (Vec::new(), false, Forwarder::default());
    for item in replay::replay(events, kind, true, 1 << 20) {
        match item {
            Item::Batch(batch) => lines.extend(batch.txns.iter().zip(0..).map(|(txn, index)| {
                let changes: Vec<_> = batch.changes.iter().filter(|change| change.txn == index).collect();
                format!("{txn:?} {changes:?}")
            })),
            Item::Definition(definition) => match forwarder
                .forward(definition.outcome, &Copies, &mut Veil(&Copies), Some(&Definitions::new()))
                .steps
            {
                Ok(ddls) => lines.extend(ddls.into_iter().map(|ddl| String::from_utf8(ddl.sql).unwrap())),
                Err(error) => lines.push(error.cause),
            },
            Item::Fault(_) => failed = true,
            _ => panic!("nothing here is huge or prepared"),
        }
    }
    (lines, failed)
}

#[test]
fn a_cut_binlog_gives_its_whole_transactions_only() {
    let (truth, failed) = read(SAMPLE, MYSQL);
    assert_eq!((truth.len(), failed), (7, false));
    for end in 0..SAMPLE.len() {
        let (lines, _) = read(&SAMPLE[..end], MYSQL);
        assert!(lines.len() < truth.len() && truth.starts_with(&lines), "cut at {end}");
    }
}

#[test]
fn a_damaged_byte_stops_the_stream_or_changes_nothing() {
    let (truth, _) = read(SAMPLE, MYSQL);
    let mut random = fastrand::Rng::with_seed(1);
    for at in 4..SAMPLE.len() {
        // The first turns a flag of 1 off, and the second a byte to zero.
        for flip in [1, SAMPLE[at], random.u8(2..)] {
            let mut file = SAMPLE.to_vec();
            file[at] ^= flip;
            let (lines, failed) = read(&file, MYSQL);
            assert!(if failed { truth.starts_with(&lines) } else { lines == truth }, "{flip:#x} at {at}");
        }
    }
}

#[test]
fn an_offset_at_the_end_of_all_numbers_is_refused() {
    let rotate = [&[0, 0, 0, 0, 4, 0, 0, 0, 0, 32][..], &[0; 9], &u64::MAX.to_le_bytes(), b"f"].concat();
    let file = [&SAMPLE[..4], &rotate, &crc32fast::hash(&rotate).to_le_bytes()].concat();
    assert_eq!(read(&file, MYSQL), (vec![], false));
    assert_eq!(read(&[&file, &SAMPLE[4..]].concat(), MYSQL), (vec![], true));
}

/// From MariaDB 10.11, with the real tables `t`, `w` and `gone`, and the session logging statements:
///
/// ```sql
/// CREATE TEMPORARY TABLE t (s INT); TRUNCATE t; CREATE INDEX i ON t (s); ALTER TABLE t RENAME t2;
/// RENAME TABLE t2 TO t, w TO w2; CREATE TABLE l LIKE t; DROP TEMPORARY TABLE t; TRUNCATE t;
/// CREATE OR REPLACE TABLE gone (a INT, a INT);
/// ```
#[test]
fn temporary_tables_and_a_failed_replacement_are_followed() {
    let (lines, failed) = read(include_bytes!("mariadb.binlog"), MARIADB);
    let expected = [
        "RENAME TABLE `d_copy`.`w` TO `d_copy`.`w2`",
        "`d.l`: cannot read a DDL statement: it copies the definition of a temporary table",
        "TRUNCATE TABLE `d_copy`.`t`",
        "DROP TABLE IF EXISTS `d_copy`.`gone`",
    ];
    assert_eq!((&lines[4..], failed), (&expected.map(String::from)[..], false));
}

/// From MySQL 5.7, with the tables `a`, `b`, `parent` and its `child`: `DROP TABLE a, missing; DROP TABLE b, parent`.
#[test]
fn a_failed_drop_is_forwarded_only_if_it_dropped_every_table() {
    let (lines, _) = read(include_bytes!("mysql-5.7.binlog"), ServerKind { version: 50720, ..MYSQL });
    let expected = [
        "DROP TABLE IF EXISTS `d_copy`.`a`",
        "a statement on `d.b` failed part of the way on the source, with error 1217",
    ];
    assert_eq!(lines[5..], expected);
}
