mod differential;
mod forwarding;
mod generator;
mod reading;
mod shards;
mod tracking;
mod views;

use super::{
    DatabaseDefaults, Definitions, Followed, FollowedDatabase, Forwarded, Forwarder, History, Kind, Mapping, Revision,
    catalog_statement, classify,
};
use crate::capture::tests::replay::Veil;
use crate::change::{Collation, ColumnType, Ddl, ServerKind, Settings, Statement, Table, TableName};
use crate::error::Result;
use crate::state::{decode, encode};

const MYSQL_57: ServerKind = ServerKind { mariadb: false, version: 50744, lower_case_names: false };
const MYSQL_84: ServerKind = ServerKind { mariadb: false, version: 80402, lower_case_names: false };
const MYSQL_96: ServerKind = ServerKind { mariadb: false, version: 90600, lower_case_names: false };
const MARIADB: ServerKind = ServerKind { mariadb: true, version: 101_119, lower_case_names: false };

const ANSI_QUOTES: u64 = 1 << 2;
const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

fn collation(name: &str) -> Option<Collation> {
    Some(Collation { name: name.to_owned(), charset: name.split('_').next().unwrap().to_owned() })
}

/// `shop.*` goes to `dw.*`, but for names that start with `skip`. `shop.users` goes through [`Veil`], and so does
/// `shop.both`, which also goes whole to `dw.both_all`. Each `shop.order_…` merges into `dw.orders`, and others write
/// `dw.common` too. Of `solo`, only `item` and its migration helpers are mapped, as `mart.goods`. `水.*` keeps its name.
struct Shop;

impl Mapping for Shop {
    fn fan_out(&self, name: &TableName) -> Vec<Followed> {
        let to = |database, table: &str, entry| Followed {
            target: TableName::new(database, table),
            entry,
            ..Followed::default()
        };
        let veiled = |table, entry| Followed { treatment: Some(1), listed: true, ..to("dw", table, entry) };
        let shard = Followed { merged: true, ..to("dw", "orders", 4) };
        vec![match (name.database.as_str(), name.table.as_str()) {
            ("shop", table) if table.starts_with("skip") => return Vec::new(),
            ("shop", table @ ("users" | "_users_gho" | "_users_del" | "clients")) => veiled(table, 1),
            ("shop", "both") => return vec![veiled("both", 5), Followed { listed: true, ..to("dw", "both_all", 6) }],
            ("shop", table) if table.starts_with("order_") => shard,
            ("shop", table) if table.starts_with("_order_") => {
                Followed { stands_in_for: Some(TableName::new("shop", &table[1..table.len() - 4])), ..shard }
            }
            ("shop", "common") => Followed { shared: true, ..to("dw", "common", 7) },
            ("shop", table) => to("dw", table, 0),
            ("solo", table @ ("item" | "_item_gho" | "_item_ghc" | "_item_del" | "_item_new" | "_item_old")) => {
                to("mart", &table.replace("item", "goods"), 2)
            }
            ("水", table) => to("水", table, 3),
            _ => return Vec::new(),
        }]
    }

    fn fan_out_database(&self, database: &str) -> Vec<FollowedDatabase> {
        let (target, whole) = match database {
            "shop" => ("dw", true),
            "solo" => ("mart", false),
            "水" => ("水", true),
            _ => return Vec::new(),
        };
        vec![FollowedDatabase { target: target.to_owned(), whole, merged: false }]
    }

    fn has_plugins(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct Ran {
    forward: Result<Vec<Ddl>>,
    revisions: Vec<Revision>,
    lost_track: bool,
}

/// A source session and the history that follows it.
struct Source {
    history: History,
    database: &'static str,
    settings: Settings,
    target: Definitions,
    /// Otherwise each statement meets a daemon that has just started.
    stays_up: bool,
    forwarder: Option<Forwarder>,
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
        let mut source =
            Self { history, database: "shop", settings, target: Definitions::new(), stays_up: false, forwarder: None };
        for sql in set_up {
            source.ddls(sql);
        }
        source
    }

    fn statement(&self, sql: impl AsRef<[u8]>) -> Statement {
        Statement { sql: sql.as_ref().to_vec(), database: self.database.to_owned(), settings: self.settings.clone() }
    }

    /// Also checks that the revisions alone lead to the same history.
    fn run(&mut self, sql: impl AsRef<[u8]>) -> Ran {
        let statement = self.statement(&sql);
        let kind = classify(&statement);
        let Ok(Kind::Definition(parsed)) = kind else { panic!("{} is {kind:?}", sql.as_ref().escape_ascii()) };
        let mut stored = self.history.clone();
        let mut forwarder = self.forwarder.take().unwrap_or_else(|| Forwarder::new(stored.clone()));
        let outcome = self.history.apply(&parsed, &statement, &Shop);
        let lost_track = outcome.lost_track;
        let Forwarded { steps, revisions } = forwarder.forward(outcome, &Shop, &mut Veil(&Shop), Some(&self.target));
        revisions.iter().for_each(|revision| stored.revise(decode(&encode(revision)).unwrap()));
        assert_eq!(stored, *forwarder.history());
        assert!(stored.tables().eq(self.history.tables()));
        (self.history, self.forwarder) = (stored, self.stays_up.then_some(forwarder));
        Ran { forward: steps, revisions, lost_track }
    }

    /// Says what the target's table is like from now on.
    fn target_has(&mut self, table: &str, definition: &str) {
        let printed = catalog_statement(format!("CREATE TABLE `{table}` {definition}"), "dw", MYSQL_84);
        self.target.insert(TableName::new("dw", table), printed);
    }

    fn ddls(&mut self, sql: impl AsRef<[u8]>) -> Vec<Ddl> {
        let outcome = self.run(&sql);
        assert!(!outcome.lost_track, "{}: {outcome:?}", sql.as_ref().escape_ascii());
        outcome.forward.unwrap()
    }

    /// What the target runs, with single spaces.
    fn forward(&mut self, sql: &str) -> String {
        let texts: Vec<_> = self.ddls(sql).into_iter().map(|ddl| String::from_utf8(ddl.sql).unwrap()).collect();
        let texts: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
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
