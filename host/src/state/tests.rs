//! What a release has stored must open in every later one. Never rewrite the sample: add one for a new format.

use std::sync::Arc;

use super::*;
use crate::change::{
    BinlogFile, Column, ColumnType, Fault, Gtids, Place, Prepared, Table, TableName, TemporaryTable, Txn,
};
use crate::schema::DatabaseDefaults;

const SERVER: &str = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

type Sample = (Checkpoint, TxnSet, Vec<Revision>, Status);

fn position(gtids: Option<Gtids>) -> Position {
    let file =
        Arc::new(BinlogFile { server: SERVER.into(), name: "binlog.000007".into(), created: Some(1_700_000_000) });
    Position { place: Place { file, offset: 9184 }, gtids }
}

fn definitions() -> Vec<Revision> {
    use ColumnType::*;
    let labels = vec!["a".to_owned(), "🦦".to_owned()];
    let kinds = [
        Int { bytes: 3, unsigned: true },
        Float,
        Double,
        Decimal { precision: 9, scale: 2 },
        Bit { bits: 5 },
        Year,
        Date,
        Time { fsp: 1 },
        DateTime { fsp: 2 },
        Timestamp { fsp: 3 },
        Text { charset: "latin1".into() },
        Binary,
        Enum { labels: labels.clone() },
        Set { labels },
        Json,
        Geometry,
        Vector,
        Packed { name: "uuid".into() },
    ];
    let column = |(nth, kind)| Column { generated: nth == 1, ..Column::new(format!("c{nth}"), kind) };
    let (name, columns) = (TableName::new("shop", "orders"), kinds.into_iter().enumerate().map(column).collect());
    let table = Table { name: name.clone(), columns, charset: "utf8mb4".into(), hidden_columns: 1, ..Table::default() };
    let defaults = DatabaseDefaults { charset: "utf8mb4".into(), collation: Some("utf8mb4_bin".into()) };
    vec![Revision::Table(name, Some(Arc::new(table))), Revision::Database("shop".into(), Some(defaults))]
}

fn format_1() -> Sample {
    let record = TxnSet::parse_gtids(&format!("{SERVER}:12-15:night:3")).unwrap();
    let txn = Txn { id: position(None).place.txn_id(), place: position(None).place, time: 1 };
    let prepared =
        Prepared { id: txn.id, xid: "X'61',X'',1".into(), from: Some(position(Gtids::parse("0-1-5", true))) };
    let progress = Progress {
        position: position(Gtids::parse(&format!("{SERVER}:1-9"), false)),
        prepared: vec![prepared],
        temporary_tables: vec![TemporaryTable { session: 7, name: TableName::new("shop", "scratch") }],
    };
    let ddl = DdlProgress { step: 2, before: Some("ab".into()), ..DdlProgress::at(txn.id, 1) };
    let fault = Fault::at(Error::data("cause").help("help"), &txn, Some(1), vec!["holds".into()]);
    let status = Status { state: State::Paused, rows: 5, fault: Some(fault), ..Status::default() };
    (
        Checkpoint { progress, beyond: record.clone(), ddl: Some(ddl), ..Checkpoint::default() },
        record,
        definitions(),
        status,
    )
}

#[test]
fn state_of_format_1_opens_whole() {
    assert_eq!(decode::<Sample>(include_bytes!("format-1.msgpack")).unwrap(), format_1());
}

#[test]
fn a_save_keeps_what_is_applied_beyond_the_low_water() {
    let (mut checkpoint, ..) = format_1();
    let reached = position(Gtids::parse(&format!("{SERVER}:1-13"), false));
    checkpoint.advance(Progress { position: reached, ..Progress::default() });
    assert_eq!(checkpoint.beyond.to_string(), format!("{SERVER}:14-15,{SERVER}:night:3"));
}

#[test]
fn records_open_with_and_without_rows() {
    let (_, txns, ..) = format_1();
    let (split, table) = (TxnId { number: 20, series: txns.ranges().next().unwrap().0 }, TableName::new("shop", "t"));
    let mut rows = RowSet::default();
    rows.insert(split, &table, 7);
    let mut checkpoint = Checkpoint::default();
    checkpoint.add_record(&encode(&txns)).unwrap();
    checkpoint.add_record(&encode_record(&TxnSet::default(), &rows)).unwrap();
    let mut checkpoint: Checkpoint = decode(&encode(&checkpoint)).unwrap();
    assert_eq!((&checkpoint.beyond, &checkpoint.rows), (&txns, &rows));

    for (reached, kept) in [(19, true), (20, false)] {
        let position = position(Gtids::parse(&format!("{SERVER}:1-{reached}"), false));
        checkpoint.advance(Progress { position, ..Progress::default() });
        assert_eq!(checkpoint.begun().contains(&split), kept);
    }
}
