//! Binlog events, through the decoder and the assembler, to the text and the SQL of every cell.
//!
//! An input is one byte of settings, then events without their checksums, each after `SEPARATOR`. Lengths and
//! checksums are filled in here, so that a mutation gets past them.

#![no_main]

use std::sync::Arc;

use bytes::Bytes;
use lontra_fuzz::capture::Item;
use lontra_fuzz::capture::event::{Decoder, Event, decode_gtid_list, decode_gtid_set};
use lontra_fuzz::capture::replay::replay;
use lontra_fuzz::change::{
    Binding, BoundColumn, Cell, Change, Charset, Column, ColumnDetail, ColumnType, Table, Value, json,
};
use lontra_fuzz::literals::json::write_document;
use lontra_fuzz::literals::sql::Sql;
use lontra_fuzz::server_kind;

const SEPARATOR: &[u8] = b"\xFEbin";
const WITH_GTIDS: u8 = 8;
const SMALL_PAGES: u8 = 16;
const BY_LABEL: u8 = 32;
const NO_CHECKSUMS: u8 = 64;
const SHIFTED_ZONE: u8 = 128;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&settings, input)) = input.split_first() else { return };
    let starts: Vec<_> = memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]).collect();
    let event = |ends: &[usize]| repaired(&input[ends[0] + SEPARATOR.len()..ends[1]], settings & NO_CHECKSUMS == 0);
    let events: Vec<_> = starts.windows(2).map(event).collect();
    events.iter().take(3).for_each(read_gtids);

    let page = if settings & SMALL_PAGES == 0 { 1 << 20 } else { 600 };
    for item in replay(events, server_kind(settings), settings & WITH_GTIDS != 0, page) {
        if let Item::Batch(batch) | Item::Fragment(batch) = item {
            batch.changes.iter().for_each(|change| read_change(change, settings));
        }
    }
});

fn repaired(event: &[u8], checksum: bool) -> Bytes {
    let mut bytes = event.to_vec();
    if let Some(size) = bytes.get_mut(9..13) {
        size.copy_from_slice(&(event.len() as u32 + 4 * u32::from(checksum)).to_le_bytes());
    }
    if checksum {
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    }
    bytes.into()
}

/// Only the search for a start position reads these, at the head of a file.
fn read_gtids(bytes: &Bytes) {
    let Ok(Some(raw)) = Decoder::default().accept(bytes.clone()) else { return };
    let gtids = match raw.parse() {
        Ok(Event::PreviousGtids(set)) => decode_gtid_set(set),
        Ok(Event::GtidList(list)) => decode_gtid_list(list),
        _ => return,
    };
    std::hint::black_box(gtids.map(|gtids| gtids.to_string()).ok());
}

fn read_change(change: &Change, settings: u8) {
    let binding = bind(&change.table, settings & BY_LABEL != 0);
    for row in change.edit.before().into_iter().chain(change.edit.after()) {
        assert_eq!(row.width(), change.table.columns.len());
        for (index, cell) in row.cells().enumerate() {
            let mut sql = Sql::new(&binding, 4096, settings & SHIFTED_ZONE != 0);
            if sql.assigned(index, cell).and_then(|()| sql.is_exactly(index, cell)).is_ok() {
                assert!(closes_its_quotes(&sql.text), "{}", sql.text.escape_ascii());
            }
            if let Cell::Value(encoded) = cell
                && let Ok(value) = encoded.decode()
            {
                read_as_text(value, &change.table.columns[index].kind);
            }
        }
    }
}

fn closes_its_quotes(sql: &[u8]) -> bool {
    let (mut open, mut bytes) = (None, sql.iter().copied());
    while let Some(byte) = bytes.next() {
        match (open, byte) {
            (None, b'\'' | b'`') => open = Some(byte),
            (Some(b'\''), b'\\') => drop(bytes.next()),
            _ => open = open.filter(|&quote| quote != byte),
        }
    }
    open.is_none()
}

/// As a plugin gets it.
fn read_as_text(value: Value<'_>, kind: &ColumnType) {
    match (value, kind) {
        (Value::Text(bytes), ColumnType::Text { charset }) => {
            let mut text = Vec::new();
            if Charset::named(charset).and_then(|set| set.append_utf8(bytes, &mut text)).is_some() {
                String::from_utf8(text).unwrap();
            }
        }
        (Value::Json(binary), _) => {
            let mut text = String::new();
            let has_text = json::to_text(binary, &mut text).is_ok();
            assert_eq!(write_document(&mut Vec::new(), binary).is_ok(), has_text);
            if has_text {
                serde_json::from_str::<serde::de::IgnoredAny>(&text).unwrap();
            }
        }
        _ => {}
    }
}

fn bind(table: &Arc<Table>, by_label: bool) -> Binding {
    let bound = |column: &Column| BoundColumn {
        column: column.clone(),
        detail: ColumnDetail::default(),
        by_label,
        converted: false,
    };
    Binding {
        table: table.clone(),
        columns: table.columns.iter().map(bound).collect(),
        key: Vec::new(),
        key_may_collide: false,
        key_index: String::new(),
        constraints: Vec::new(),
        family: None,
        deletes_cascade: false,
        updates_cascade: Vec::new(),
        cleared_by_parents: Vec::new(),
        transactional: true,
        zoned: false,
        target: 0,
        layout: 0,
        unfilled: Vec::new(),
        identity: Vec::new(),
        early_key: None,
        groups: Vec::new(),
        weight: 0,
        merges: true,
        merged: false,
        shared: false,
        own: true,
        processed: false,
        crosses_plugins: false,
    }
}
