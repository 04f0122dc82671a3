//! Statements, through the tokenizer and the history, to what the target would run.
//!
//! An input is three bytes of settings, then statements separated by a semicolon and a line break.

#![no_main]

use lontra_fuzz::capture::replay::{COLLATIONS, Copies, collation};
use lontra_fuzz::change::{Ddl, Settings, Statement};
use lontra_fuzz::schema::{DatabaseDefaults, History, Kind, Revision, classify, column_type};
use lontra_fuzz::server_kind;

/// The bits of `sql_mode` that change how a statement reads.
const MODES: [u8; 6] = [0, 2, 9, 10, 12, 20];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [server, client, modes, script @ ..] = input else { return };
    let settings = Settings {
        server_kind: server_kind(*server),
        client: Some(collation(COLLATIONS[usize::from(*client) % COLLATIONS.len()].1)),
        server: Some(collation("latin1_swedish_ci")),
        sql_mode: MODES.iter().enumerate().map(|(nth, bit)| u64::from(modes >> nth & 1) << bit).sum(),
        ..Settings::default()
    };
    let mut history = History::default();
    let defaults = DatabaseDefaults { charset: "utf8mb4".to_owned(), collation: None };
    history.revise(Revision::Database("d".to_owned(), Some(defaults)));

    let mut start = 0;
    for end in memchr::memmem::find_iter(script, b";\n").chain([script.len()]) {
        let sql = script[start..end].to_vec();
        follow(&Statement { sql, database: "d".to_owned(), settings: settings.clone() }, &mut history);
        start = end + 2;
    }
});

fn follow(statement: &Statement, history: &mut History) {
    let Ok(Kind::Definition(parsed)) = classify(statement) else {
        // The catalog's types go through the same reader.
        let _ = column_type(&String::from_utf8_lossy(&statement.sql), None, statement.settings.server_kind);
        return;
    };
    let mut stored = history.clone();
    let outcome = history.apply(&parsed, statement, &Copies);
    outcome.revisions.into_iter().for_each(|revision| stored.revise(revision));
    assert_eq!(stored, *history, "the revisions lead to another history");
    outcome.forward.into_iter().flatten().for_each(check_names);
}

/// The target's statement reads as DDL, and changes no table but those that it declares.
fn check_names(Ddl { sql, settings, tables, .. }: Ddl) {
    // After a space, it cannot pass for a statement that the source worded itself.
    let statement = Statement { sql: [b" ", &sql[..]].concat(), database: String::new(), settings };
    let text = statement.sql.escape_ascii();
    let Ok(Kind::Definition(parsed)) = classify(&statement) else { panic!("unreadable: {text}") };
    for name in parsed.tables() {
        assert!(tables.contains(&name) || name.table == "_lontra_swap", "{name} is not among {tables:?}: {text}");
    }
}
