mod differential;
mod forwarding;
mod generator;
mod reading;
mod tracking;

use super::{DatabaseDefaults, Followed, FollowedDatabase, History, Kind, Mapping, Outcome, Revision, classify};
use crate::change::{Collation, ColumnType, Ddl, ServerKind, Settings, Statement, Table, TableName};

const MYSQL_57: ServerKind = ServerKind { mariadb: false, version: 50744, lower_case_names: false };
const MYSQL_84: ServerKind = ServerKind { mariadb: false, version: 80402, lower_case_names: false };
const MYSQL_96: ServerKind = ServerKind { mariadb: false, version: 90600, lower_case_names: false };
const MARIADB: ServerKind = ServerKind { mariadb: true, version: 101_119, lower_case_names: false };

const ANSI_QUOTES: u64 = 1 << 2;
const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

fn collation(name: &str) -> Option<Collation> {
    Some(Collation { name: name.to_owned(), charset: name.split('_').next().unwrap().to_owned() })
}

/// `shop.*` goes to `dw.*`, but for names that start with `skip`, and `shop.users` has plugins.
/// Of `solo`, only `item` and its migration helpers are mapped, as `mart.goods`. `水.*` keeps its name.
struct Shop;

impl Mapping for Shop {
    fn follow(&self, name: &TableName) -> Option<Followed> {
        let followed = |database, table: &str, entry| {
            Some(Followed { target: TableName::new(database, table), entry, has_plugins: entry == 1 })
        };
        match (name.database.as_str(), name.table.as_str()) {
            ("shop", table) if table.starts_with("skip") => None,
            ("shop", table @ ("users" | "_users_gho" | "_users_del")) => followed("dw", table, 1),
            ("shop", table) => followed("dw", table, 0),
            ("solo", table @ ("item" | "_item_gho" | "_item_ghc" | "_item_del" | "_item_new" | "_item_old")) => {
                followed("mart", &table.replace("item", "goods"), 2)
            }
            ("水", table) => followed("水", table, 3),
            _ => None,
        }
    }

    fn database(&self, database: &str) -> Option<FollowedDatabase> {
        let (target, whole) = match database {
            "shop" => ("dw", true),
            "solo" => ("mart", false),
            "水" => ("水", true),
            _ => return None,
        };
        Some(FollowedDatabase { target: target.to_owned(), whole })
    }
}

/// A source session and the history that follows it.
struct Source {
    history: History,
    database: &'static str,
    settings: Settings,
}

impl Source {
    fn new(server_kind: ServerKind, set_up: &[&str]) -> Self {
        let mut history = History::default();
        for database in ["shop", "solo", "水"] {
            let defaults = DatabaseDefaults { charset: "latin1".to_owned(), collation: Some("latin1_bin".to_owned()) };
            history.revise(Revision::Database(database.to_owned(), Some(defaults)));
        }
        let settings = Settings {
            client: collation("utf8mb4_bin"),
            server: collation("utf8mb4_bin"),
            foreign_key_checks: true,
            server_kind,
            ..Settings::default()
        };
        let mut source = Self { history, database: "shop", settings };
        for sql in set_up {
            source.ddls(sql);
        }
        source
    }

    fn statement(&self, sql: impl AsRef<[u8]>) -> Statement {
        Statement { sql: sql.as_ref().to_vec(), database: self.database.to_owned(), settings: self.settings.clone() }
    }

    /// Also checks that the revisions alone lead to the same history.
    fn run(&mut self, sql: impl AsRef<[u8]>) -> Outcome {
        let statement = self.statement(&sql);
        let kind = classify(&statement);
        let Ok(Kind::Definition(parsed)) = kind else { panic!("{} is {kind:?}", sql.as_ref().escape_ascii()) };
        let mut stored = self.history.clone();
        let outcome = self.history.apply(&parsed, &statement, &Shop);
        outcome.revisions.iter().for_each(|revision| stored.revise(revision.clone()));
        assert_eq!(stored, self.history);
        outcome
    }

    fn ddls(&mut self, sql: impl AsRef<[u8]>) -> Vec<Ddl> {
        let outcome = self.run(&sql);
        assert!(!outcome.lost_track, "{}: {outcome:?}", sql.as_ref().escape_ascii());
        outcome.forward.unwrap()
    }

    /// What the target runs, with single spaces.
    fn forward(&mut self, sql: &str) -> String {
        let texts: Vec<_> = self.ddls(sql).into_iter().map(|ddl| String::from_utf8(ddl.sql).unwrap()).collect();
        texts.join("; ").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Gives `lost_track`.
    fn pauses(&mut self, sql: impl AsRef<[u8]>, cause: &str) -> bool {
        let outcome = self.run(sql);
        let error = outcome.forward.unwrap_err();
        assert!(error.cause.contains(cause) && error.help.is_some(), "{error}");
        outcome.lost_track
    }

    fn table(&self, name: &str) -> &Table {
        self.history.table(&TableName::new(self.database, name)).unwrap()
    }

    fn names(&self) -> Vec<&str> {
        self.history.tables().map(|table| table.name.table.as_str()).collect()
    }

    fn columns(&self, table: &str) -> String {
        self.table(table).columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(" ")
    }

    fn kind(&self, table: &str, column: usize) -> ColumnType {
        self.table(table).columns[column].kind.clone()
    }
}

fn text(charset: &str) -> ColumnType {
    ColumnType::Text { charset: charset.to_owned() }
}

fn enumeration(labels: &[&str]) -> ColumnType {
    ColumnType::Enum { labels: labels.iter().map(|&label| label.to_owned()).collect() }
}
