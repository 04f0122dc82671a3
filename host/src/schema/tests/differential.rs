//! Runs random DDL on a real server and feeds the history with what the server logged. After each statement
//! the history must equal the catalog, and so must the tables that the forwarded statements built beside it.
//!
//! `LONTRA_TEST_MYSQL_URL` names a server with a binlog, and an account that may do anything.
//! `LONTRA_LONG` asks for a longer run.

use std::collections::BTreeMap;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Opts, OptsBuilder, Row};

use super::generator::Generator;
use super::*;
use crate::change::Charset;
use crate::change::Column;
use crate::mysql::quote_table;
use crate::schema::{Parsed, Projector, canonical, column_type};

const SOURCES: [&str; 2] = ["schema_test_a", "schema_test_b"];
const STATEMENTS_PER_SEED: usize = 400;

/// Renames every table and both databases. `hold` is not mapped.
struct Beside {
    /// Every table goes through [`Veil`].
    veils: bool,
}

impl Mapping for Beside {
    fn fan_out(&self, name: &TableName) -> Vec<Followed> {
        let database = self.database(&name.database).filter(|_| name.table != "hold");
        let target = database.map(|to| TableName::new(to.target, format!("{}_copy", name.table)));
        target
            .map(|target| Followed { target, treatment: self.veils.then_some(0), listed: true, ..Followed::default() })
            .into_iter()
            .collect()
    }

    fn fan_out_database(&self, database: &str) -> Vec<FollowedDatabase> {
        let to = FollowedDatabase { target: format!("{database}_copy"), whole: true, merged: false };
        SOURCES.contains(&database).then_some(to).into_iter().collect()
    }

    fn has_plugins(&self) -> bool {
        self.veils
    }
}

#[tokio::test]
async fn the_history_and_the_forwarded_statements_agree_with_a_real_server() {
    let url = std::env::var("LONTRA_TEST_MYSQL_URL").expect("LONTRA_TEST_MYSQL_URL must name a server");
    let seeds = if std::env::var_os("LONTRA_LONG").is_some() { 40 } else { 1 };
    let mut run = Run::connect(&url).await;
    for (seed, veils) in (0..seeds).flat_map(|seed| [(seed, false), (seed, true)]) {
        run.mapping = Beside { veils };
        run.clear().await;
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut accepted = 0;
        for _ in 0..STATEMENTS_PER_SEED {
            accepted += usize::from(run.step(&mut rng).await);
        }
        assert!(accepted > STATEMENTS_PER_SEED / 5, "seed {seed}: the server accepted only {accepted}");
    }
    run.clear().await;
}

struct Run {
    source: Conn,
    target: Conn,
    catalog: Conn,
    server: ServerKind,
    server_collation: String,
    history: History,
    mapping: Beside,
}

/// A table as `information_schema` has it.
#[derive(Debug, Default, PartialEq)]
struct Listed {
    collation: String,
    columns: Vec<Column>,
    /// Each column's exact type, collation, default and the like, and then the foreign keys.
    details: Vec<String>,
    hidden_columns: usize,
    primary_key: Vec<String>,
}

fn text_at(row: &Row, index: usize) -> Option<String> {
    row.get::<Option<Vec<u8>>, _>(index).unwrap().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// A listing of the binlog puts `use db; ` and some settings in front of a statement.
fn without_preamble(mut info: Vec<u8>) -> Vec<u8> {
    while info.starts_with(b"use ") || info.starts_with(b"set ") {
        info.drain(..memchr::memchr(b';', &info).unwrap() + 2);
    }
    info
}

impl Run {
    async fn connect(url: &str) -> Self {
        let options = OptsBuilder::from_opts(Opts::from_url(url).unwrap()).prefer_socket(false);
        let connect = async || Conn::new(options.clone()).await.unwrap();
        let (mut source, mut target, mut catalog) = (connect().await, connect().await, connect().await);
        let (name, server_collation): (String, String) =
            source.query_first("SELECT VERSION(), @@collation_server").await.unwrap().unwrap();
        let version =
            name.split(['.', '-']).take(3).fold(0, |number, part| number * 100 + part.parse::<u32>().unwrap());
        source.query_drop("SET binlog_format=ROW, foreign_key_checks=0").await.unwrap();
        target.query_drop("SET sql_log_bin=0, foreign_key_checks=0").await.unwrap();
        catalog.query_drop("SET NAMES utf8mb4, character_set_results=binary").await.unwrap();
        let server = ServerKind { mariadb: name.contains("MariaDB"), version, lower_case_names: false };
        let server_collation = server_collation.replace("utf8_", "utf8mb3_");
        Self {
            source,
            target,
            catalog,
            server,
            server_collation,
            history: History::default(),
            mapping: Beside { veils: false },
        }
    }

    async fn clear(&mut self) {
        for database in SOURCES {
            let sql = format!("DROP DATABASE IF EXISTS {database}; DROP DATABASE IF EXISTS {database}_copy");
            self.target.query_drop(sql).await.unwrap();
        }
        self.history = History::default();
    }

    /// Says whether the server accepted the statement.
    async fn step(&mut self, rng: &mut fastrand::Rng) -> bool {
        let session = SOURCES[rng.usize(..2)];
        let sql = match self.source.query_drop(format!("USE {session}")).await {
            Ok(()) => {
                Generator { rng, history: &self.history, server: self.server, databases: SOURCES }.statement(session)
            }
            Err(_) => format!("CREATE DATABASE {session}"),
        };
        let client = collation(["utf8mb4_general_ci", "latin1_swedish_ci"][rng.usize(..2)]);
        let has_utf8mb4_default = !self.server.mariadb && self.server.version >= 80000;
        let settings = Settings {
            sql_mode: rng.u64(..) & rng.u64(..) & (1 | ANSI_QUOTES | NO_BACKSLASH_ESCAPES),
            connection: client.clone(),
            client,
            server: collation(&self.server_collation),
            utf8mb4_default: collation(["utf8mb4_general_ci", "utf8mb4_0900_ai_ci"][rng.usize(..2)])
                .filter(|_| has_utf8mb4_default),
            server_kind: self.server,
            ..Settings::default()
        };
        self.source.query_drop(self.session_sql(&settings)).await.unwrap();
        let generates_keys =
            format!("SET @unused=0 /*!80030 , sql_generate_invisible_primary_key={} */", rng.u8(..8) == 0);
        self.source.query_drop(generates_keys).await.unwrap();

        let is_renamed = has_utf8mb4_default && self.server.version >= 80200;
        let status = if is_renamed { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" };
        let start: Row = self.catalog.query_first(status).await.unwrap().expect("the server must keep a binlog");
        let charset = Charset::in_statements(&settings.client.as_ref().unwrap().charset);
        let Some(bytes) = charset.encode(&sql) else { return false };
        let is_accepted = self.source.query_drop(&*bytes).await.is_ok();
        let logged = self.logged_since(&start).await;
        if is_accepted {
            println!("USE {session}; {}; {sql};", self.session_sql(&settings));
            for sql in logged {
                self.follow(Statement { sql, database: session.to_owned(), settings: settings.clone() }).await;
            }
            self.compare().await;
        } else if !logged.is_empty() {
            // A statement that fails half done, as CREATE OR REPLACE can, is logged with its error code.
            self.clear().await;
        }
        is_accepted
    }

    fn session_sql(&self, settings: &Settings) -> String {
        let name = |collation: &Option<Collation>| collation.clone().unwrap();
        let (client, connection) = (name(&settings.client).charset, name(&settings.connection).name);
        let mut sql = format!(
            "SET character_set_client={client}, collation_connection={connection}, sql_mode={}",
            settings.sql_mode
        );
        if !self.server.mariadb && self.server.version >= 80000 {
            sql += &format!(", default_collation_for_utf8mb4={}", name(&settings.utf8mb4_default).name);
        }
        sql
    }

    /// This test's statements.
    async fn logged_since(&mut self, start: &Row) -> Vec<Vec<u8>> {
        let sql = format!("SHOW BINLOG EVENTS IN '{}' FROM {}", text_at(start, 0).unwrap(), text_at(start, 1).unwrap());
        let events: Vec<Row> = self.catalog.query(sql).await.unwrap();
        let queries = events.iter().filter(|event| text_at(event, 2).as_deref() == Some("Query"));
        // An ALTER DATABASE is listed without its default database.
        let is_ours = |info: String| info.contains("schema_test_") || info.contains("ALTER DATABASE  ");
        let ours = queries.filter(|event| is_ours(text_at(event, 5).unwrap()));
        // The listing also appends the transaction's number.
        let without_xid = |mut info: Vec<u8>| {
            info.truncate(memchr::memmem::rfind(&info, b" /* xid=").unwrap_or(info.len()));
            info
        };
        ours.map(|event| without_xid(without_preamble(event.get(5).unwrap()))).collect()
    }

    async fn follow(&mut self, statement: Statement) {
        let Kind::Definition(parsed) = classify(&statement).unwrap() else { return };
        let mut forwarder = Forwarder::new(self.history.clone());
        let outcome = self.history.apply(&parsed, &statement, &self.mapping);
        let mut definitions = Definitions::new();
        for name in Forwarder::consults(&outcome, &self.mapping, &mut Veil(&self.mapping)) {
            let printed = self.catalog.query_first(format!("SHOW CREATE TABLE {}", quote_table(&name))).await;
            let printed = text_at(&printed.unwrap().unwrap(), 1).unwrap();
            definitions.insert(name.clone(), catalog_statement(printed, &name.database, self.server));
        }
        let steps = match forwarder.forward(outcome, &self.mapping, &mut Veil(&self.mapping), Some(&definitions)).steps
        {
            Err(pause)
                if self.mapping.veils && ["withheld", "a plugin"].iter().any(|cause| pause.cause.contains(cause)) =>
            {
                return self.give_up(&parsed).await;
            }
            steps => steps.unwrap(),
        };
        for ddl in steps.into_iter().filter(|ddl| !ddl.sql.is_empty()) {
            println!("  -- {}", ddl.sql.escape_ascii());
            self.target.query_drop(self.session_sql(&ddl.settings)).await.unwrap();
            match self.target.query_drop(ddl.sql).await {
                // The view has left no column, or none that is visible.
                Err(mysql_async::Error::Server(error)) if self.mapping.veils && matches!(error.code, 1090 | 4028) => {
                    return self.give_up(&parsed).await;
                }
                outcome => outcome.unwrap(),
            }
            if let Some(database) = ddl.database.filter(|_| !ddl.drops_database) {
                // No table may owe its character set to the target's database.
                self.target.query_drop(format!("ALTER DATABASE {database} CHARACTER SET koi8r")).await.unwrap();
            }
        }
    }

    /// Drops the tables of a statement that would pause the pipeline.
    async fn give_up(&mut self, parsed: &Parsed) {
        for name in parsed.tables() {
            let copy = self.mapping.follow(&name).unwrap().target;
            let sql = format!("SET NAMES utf8mb4; DROP TABLE IF EXISTS {}, {}", quote_table(&name), quote_table(&copy));
            self.target.query_drop(sql).await.unwrap();
            self.history.revise(Revision::Table(name, None));
        }
    }

    async fn compare(&mut self) {
        let mut listed = self.list().await;
        for table in self.history.tables() {
            let source = listed.remove(&table.name).unwrap_or_else(|| panic!("{} is gone", table.name));
            assert_eq!(table.columns.len(), source.columns.len(), "{table:?}");
            for (tracked, real) in table.columns.iter().zip(&source.columns) {
                assert_eq!(tracked, real, "in {}", table.name);
            }
            assert_eq!(table.charset, collation(&source.collation).unwrap().charset, "of {}", table.name);
            assert_eq!(table.collation.as_ref(), Some(&source.collation), "of {}", table.name);
            let key = table.primary_key.as_ref().unwrap().iter().map(|&part| table.columns[part].name.to_lowercase());
            assert_eq!(key.collect::<Vec<_>>(), source.primary_key, "of {}", table.name);
            assert!(table.hidden_columns >= source.hidden_columns, "{table:?}");
            let copy = listed.remove(&self.mapping.follow(&table.name).unwrap().target).unwrap();
            if !self.mapping.veils {
                assert_eq!(copy, source, "{}", table.name);
                continue;
            }
            let view = Veil(&self.mapping).project(table, 0).unwrap();
            let names = |columns: &[Column]| columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>();
            assert_eq!(names(&copy.columns), names(&view.table.columns), "of {}", table.name);
            for index in (0..copy.columns.len()).filter(|&index| !view.computed[index]) {
                assert_eq!(copy.columns[index], view.table.columns[index], "in {}", table.name);
            }
        }
        assert!(listed.is_empty(), "{listed:?}");
    }

    async fn list(&mut self) -> BTreeMap<TableName, Listed> {
        let mut tables = BTreeMap::<_, Listed>::new();
        let databases = SOURCES.map(|name| format!("'{name}', '{name}_copy'")).join(", ");
        let mut rows = async |fields: &str, view: &str, rest: &str| {
            let sql = format!(
                "SELECT TABLE_SCHEMA, TABLE_NAME, {fields} FROM information_schema.{view} \
                 WHERE TABLE_SCHEMA IN ({databases}) {rest}"
            );
            let rows: Vec<Row> = self.catalog.query(sql).await.unwrap();
            rows.into_iter().map(|row| (TableName::new(text_at(&row, 0).unwrap(), text_at(&row, 1).unwrap()), row))
        };
        for (name, row) in rows("TABLE_COLLATION", "TABLES", "").await {
            tables.entry(name).or_default().collation = text_at(&row, 2).unwrap().replace("utf8_", "utf8mb3_");
        }
        let fields = "COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, EXTRA, COLLATION_NAME, COLUMN_DEFAULT, IS_NULLABLE";
        for (name, row) in rows(fields, "COLUMNS", "ORDER BY ORDINAL_POSITION").await {
            let table = tables.entry(name).or_default();
            let extra = text_at(&row, 5).unwrap_or_default();
            table.columns.push(Column {
                name: text_at(&row, 2).unwrap(),
                kind: column_type(&text_at(&row, 3).unwrap(), text_at(&row, 4).as_deref(), self.server).unwrap(),
                generated: extra.contains("VIRTUAL GENERATED") || extra.contains("STORED GENERATED"),
                collation: text_at(&row, 6).filter(|name| name != "binary").as_deref().map(canonical),
            });
            table.details.push(format!("{:?}", (3..9).map(|index| text_at(&row, index)).collect::<Vec<_>>()));
        }
        let fields = "COLUMN_NAME, CONSTRAINT_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME";
        for (name, row) in rows(fields, "KEY_COLUMN_USAGE", "AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY 3").await {
            let key: Vec<_> = (2..6).map(|index| text_at(&row, index).unwrap().replace("_copy", "")).collect();
            tables.entry(name).or_default().details.push(key.join(" "));
        }
        for (name, row) in rows("COLUMN_NAME", "STATISTICS", "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX").await {
            tables.entry(name).or_default().primary_key.push(text_at(&row, 2).unwrap().to_lowercase());
        }
        let hidden = "AND (COLUMN_NAME IS NULL OR INDEX_TYPE = 'HASH' AND SEQ_IN_INDEX = 1)";
        for (name, _) in rows("INDEX_NAME", "STATISTICS", hidden).await {
            tables.entry(name).or_default().hidden_columns += 1;
        }
        tables
    }
}
