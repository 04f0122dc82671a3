//! Statements, through the tokenizer and the history, to what the target would run.
//!
//! An input is three bytes of settings, then statements separated by a semicolon and a line break.

#![no_main]

use lontra_fuzz::capture::replay::{COLLATIONS, Copies, Veil, collation};
use lontra_fuzz::change::{Ddl, Settings, Statement};
use lontra_fuzz::schema::{
    DatabaseDefaults, Definitions, Forwarder, History, Kind, Revision, classify, column_type, shown,
};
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

    let (mut start, mut target) = (0, Definitions::new());
    for end in memchr::memmem::find_iter(script, b";\n").chain([script.len()]) {
        let sql = script[start..end].to_vec();
        follow(&Statement { sql, database: "d".to_owned(), settings: settings.clone() }, &mut history, &mut target);
        start = end + 2;
    }
});

fn follow(statement: &Statement, history: &mut History, target: &mut Definitions) {
    let Ok(Kind::Definition(parsed)) = classify(statement) else {
        // The catalog's types go through the same reader.
        let _ = column_type(&String::from_utf8_lossy(&statement.sql), None, statement.settings.server_kind);
        return;
    };
    shown(statement, &Copies);
    let (mut stored, mut forwarder) = (history.clone(), Forwarder::new(history.clone()));
    let outcome = history.apply(&parsed, statement, &Copies);
    let forwarded = forwarder.forward(outcome, &Copies, &mut Veil(&Copies), Some(target));
    forwarded.revisions.into_iter().for_each(|revision| stored.revise(revision));
    assert!(stored.tables().eq(history.tables()), "the revisions lead to other tables");
    assert_eq!(stored, *forwarder.history(), "the revisions lead to another history");
    *history = stored;
    for ddl in forwarded.steps.into_iter().flatten().filter(|ddl| !ddl.sql.is_empty()) {
        // It stands for what the target would print for the table.
        if let (true, [table]) = (ddl.sql.starts_with(b"CREATE TABLE"), &ddl.tables[..]) {
            let printed = Statement { sql: ddl.sql.clone(), database: String::new(), settings: ddl.settings.clone() };
            target.insert(table.clone(), printed);
        }
        check_names(ddl);
    }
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
