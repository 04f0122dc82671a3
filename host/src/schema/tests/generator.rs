//! Random DDL. Much of it is invalid for some server or some state, and the server is the judge of that.

use fastrand::Rng;

use crate::change::{ServerKind, TableName};
use crate::schema::History;

const TABLES: &str = "t0|t1|T1|2t|té";
const COLUMNS: &str = "a|b|c|d|e|f|g|h|i|j|k|l|m|n|r|w|w2|é|1st|first|after|charset|modify|period|vector|system_";
const CHARSETS: &str = "latin1|utf8|utf8mb4|UTF8MB4|'latin1'|`gbk`|ucs2|utf16|binary";
const COLLATIONS: &str = "latin1_bin|utf8_bin|utf8mb4_unicode_ci|gbk_bin|`binary`|uca1400_ai_ci";
const INTEGERS: &str =
    "TINYINT|INT1|SMALLINT|INT2|MEDIUMINT|INT3|MIDDLEINT|INT|INTEGER|INT4|BIGINT|INT8|INT(5)|tinyint (1)";
const STRINGS: &str = "CHAR|CHAR(3)|CHARACTER(4)|CHAR VARYING(5)|CHARACTER VARYING(5)|VARCHAR(9)|VARCHARACTER(2)|\
    VARCHAR(2000)|TINYTEXT|TEXT|TEXT(70)|MEDIUMTEXT|LONGTEXT|LONG|LONG VARCHAR|LONG CHAR VARYING";
const OTHER_TYPES: &str = "BOOL|BOOLEAN|SERIAL|FLOAT|FLOAT(24)|FLOAT(25)|FLOAT(30,2)|FLOAT4|FLOAT4(40)|FLOAT8|DOUBLE|\
    DOUBLE PRECISION(9,2) UNSIGNED|REAL|DECIMAL|DEC(7)|NUMERIC(65,30)|FIXED(4,4) ZEROFILL|DECIMAL(0)|BIT|BIT(64)|YEAR|\
    YEAR(4)|SQL_TSI_YEAR|DATE|TIME|TIME(3)|DATETIME|DATETIME(6) DEFAULT NOW(6) ON UPDATE NOW(6)|TIMESTAMP(2) NULL|\
    NCHAR(2)|NATIONAL CHAR|NATIONAL VARCHAR(3)|NVARCHAR(3) BINARY|NCHAR VARCHAR(3)|NCHAR VARYING(3)|\
    NATIONAL CHARACTER VARYING(3)|BINARY|BINARY(4)|VARBINARY(4)|TINYBLOB|BLOB(9)|MEDIUMBLOB|LONGBLOB|LONG VARBINARY|\
    JSON|GEOMETRY|POINT|MULTIPOLYGON|GEOMETRYCOLLECTION|GEOMCOLLECTION|VECTOR(3)|UUID|INET4|INET6|\
    INT AS (1 + 1)|TEXT GENERATED ALWAYS AS (_latin1'x' COLLATE latin1_bin) STORED|INT SERIAL DEFAULT VALUE|\
    ENUM(X'6161', 0x6263, b'110010001100101') CHARSET latin1|SET(0x6C34, X'4E2D') CHARSET ucs2|ENUM('é', 'ü ') CHARSET latin1";
const LABELS: &str = r"('x')|('a ', 'b')|('it''s', '', ' c')|('a\\b', 'c\nd')|('1', ')', '/*')";
const ATTRIBUTES: &str = "NULL|NOT NULL|DEFAULT NULL|COMMENT 'FIRST, AS (x) UNSIGNED'|UNIQUE|PRIMARY KEY|KEY|UNIQUE KEY|/* FIRST */|\
    /*!50000 NULL */|/*!99999 AS (1) */|/*M!100100 NULL */|CHECK (1 = 1)";

pub struct Generator<'a> {
    pub rng: &'a mut Rng,
    pub history: &'a History,
    pub server: ServerKind,
    pub databases: [&'a str; 2],
}

impl Generator<'_> {
    /// `session` is the default database.
    pub fn statement(mut self, session: &str) -> String {
        let (known, free, other) = (self.known_table(), self.any_table(), self.known_table());
        let [old, new, second] = [&known, &free, &other].map(|name| self.spell(name, session));
        let database = self.databases[self.rng.usize(..2)];
        match self.rng.u8(..40) {
            0..6 => {
                let elements = self.list(6, Self::column);
                let (replace, if_missing) = (self.mariadb_only("OR REPLACE"), self.sometimes(5, "IF NOT EXISTS"));
                let options = self.maybe(2, Self::charset_option);
                format!("CREATE {replace} TABLE {if_missing} {new} ({elements}) {options}")
            }
            6 => format!("CREATE TABLE {new} LIKE {old}"),
            7 => format!("CREATE TABLE {new} SELECT * FROM {old}"),
            8..11 => format!("DROP TABLE IF EXISTS {old}"),
            11 => format!("RENAME TABLE {old} TO {new}"),
            12 => format!("RENAME TABLE {old} TO hold, {second} TO {old}, hold TO {second}"),
            13 => format!("RENAME TABLE {old} TO {new}, {second} TO {old}"),
            14 => format!("ALTER DATABASE {} {}", self.sometimes(2, database), self.charset_option()),
            15 => format!("CREATE UNIQUE INDEX i{} ON {old} ({})", self.rng.u16(..), self.key_part(&known)),
            // MariaDB 10.11 leaves the old table behind when it copies and renames one with such a name.
            16 if self.server.mariadb && !known.table.is_ascii() => format!("ALTER TABLE {old} RENAME {new}"),
            16 => format!("ALTER TABLE {old} {}, RENAME {} {new}", self.clause(&known), self.pick("TO|AS|")),
            17 if self.rng.u8(..4) == 0 => format!("DROP DATABASE {database}"),
            17 => format!("TRUNCATE {old}"),
            18 => format!("ALTER TABLE {old} ADD COLUMN ({})", self.list(3, Self::column)),
            19 => {
                let (a, b) = (self.known_column(&known), self.known_column(&known));
                format!("ALTER TABLE {old} CHANGE {a} {b} {}, CHANGE {b} {a} {}", self.kind(), self.kind())
            }
            20 | 21 => format!("CREATE DATABASE IF NOT EXISTS {database} {}", self.maybe(2, Self::charset_option)),
            22 | 23 => {
                let (column, parent) = (self.pick("p|q"), self.spell(&other, &known.database));
                let key = format!("ADD FOREIGN KEY ({column}) REFERENCES {parent} (p)");
                format!("ALTER TABLE {old} ADD {column} INT UNIQUE, {key}")
            }
            24 if !self.conversion_garbles_labels(&known) => {
                format!("ALTER TABLE {old} {} CHARACTER SET DEFAULT", self.pick("CONVERT TO|DEFAULT"))
            }
            25 => format!("ALTER TABLE {old} DROP FOREIGN KEY `{}_ibfk_1`", known.table),
            26 | 27 => format!("ALTER TABLE {old} {}", self.primary_key(&known)),
            28 if self.rng.bool() => format!("DROP INDEX `PRIMARY` ON {old}"),
            28 => {
                let column = self.known_column(&known);
                format!("ALTER TABLE {old} DROP {column}, ADD {column} INT")
            }
            _ => format!("ALTER TABLE {old} {}", self.list(4, |generator| generator.clause(&known))),
        }
    }

    fn clause(&mut self, table: &TableName) -> String {
        let (old, if_exists) = (self.known_column(table), self.mariadb_only("IF EXISTS"));
        let place = match self.rng.u8(..6) {
            0 => "FIRST".to_owned(),
            1 | 2 => format!("AFTER {}", self.known_column(table)),
            _ => String::new(),
        };
        let noise = self.sometimes(2, "COLUMN");
        let clause = match self.rng.u8(..17) {
            0..5 => format!("ADD {noise} {} {} {place}", self.mariadb_only("IF NOT EXISTS"), self.column()),
            5..7 => format!("DROP {noise} {if_exists} {old}"),
            7..9 => format!("MODIFY {noise} {if_exists} {old} {} {place}", self.kind()),
            9..11 => format!("CHANGE {noise} {if_exists} {old} {} {place}", self.column()),
            11 => format!("RENAME COLUMN {if_exists} {old} TO {}", self.pick(COLUMNS)),
            12 if !self.conversion_garbles_labels(table) => match self.rng.bool() {
                true => format!("CONVERT TO CHARACTER SET {}", self.pick(CHARSETS)),
                false => "CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci".to_owned(),
            },
            13 => self.charset_option().replace("SET = DEFAULT", "SET gbk").replace("SET  DEFAULT", "SET gbk"),
            14 => format!("ADD UNIQUE ({})", self.key_part(table)),
            15 => self.primary_key(table),
            _ => self.pick("ENGINE=InnoDB|COMMENT 'DROP a'|ALGORITHM=COPY|FORCE").to_owned(),
        };
        // Next to a generated key, a BIGINT that comes FIRST pauses.
        let has_generated_key =
            self.history.table(table).is_some_and(|table| table.column_index("my_row_id").is_some());
        let is_bigint = ["BIGINT", "INT8", "SERIAL"].iter().any(|name| clause.contains(name));
        if has_generated_key && is_bigint { clause.trim_end_matches("FIRST").to_owned() } else { clause }
    }

    fn primary_key(&mut self, table: &TableName) -> String {
        if self.rng.u8(..4) == 0 {
            return self.pick("DROP PRIMARY KEY|DROP KEY `primary`|DROP CONSTRAINT `PRIMARY`").to_owned();
        }
        let parts = self.list(2, |generator| generator.known_column(table) + generator.pick("||| DESC|(1)"));
        format!("ADD {} PRIMARY KEY {} ({parts})", self.pick("|CONSTRAINT|CONSTRAINT pk"), self.pick("||USING BTREE"))
    }

    /// A server may read the labels' old bytes in the new character set.
    fn conversion_garbles_labels(&self, table: &TableName) -> bool {
        self.history.table(table).is_some_and(|table| table.columns.iter().any(|column| column.kind.labels().is_some()))
    }

    fn key_part(&mut self, table: &TableName) -> String {
        let column = self.known_column(table);
        if self.server.mariadb || self.rng.bool() { column } else { format!("(length({column}))") }
    }

    fn column(&mut self) -> String {
        format!("{} {}", self.pick(COLUMNS), self.kind())
    }

    fn kind(&mut self) -> String {
        let kind = match self.rng.u8(..10) {
            0 | 1 => format!("{} {}", self.pick(INTEGERS), self.pick("||UNSIGNED|SIGNED|ZEROFILL")),
            2..5 => format!("{} {}", self.pick(STRINGS), self.column_charset()),
            5 => format!("{}{} {}", self.pick("ENUM|SET"), self.pick(LABELS), self.column_charset()),
            _ => self.pick(OTHER_TYPES).to_owned(),
        };
        format!("{kind} {}", self.maybe(3, |generator| generator.pick(ATTRIBUTES).to_owned()))
    }

    fn column_charset(&mut self) -> String {
        match self.rng.u8(..8) {
            0 | 1 => format!("{} {}", self.pick("CHARSET|CHARACTER SET|CHAR SET|BINARY CHARSET"), self.pick(CHARSETS)),
            2 => format!("{} COLLATE {}", self.pick("|NOT NULL"), self.pick(COLLATIONS)),
            3 => self.pick("ASCII|UNICODE|BYTE|BINARY|BINARY ASCII|UNICODE BINARY").to_owned(),
            _ => String::new(),
        }
    }

    fn charset_option(&mut self) -> String {
        let (default, equals) = (self.sometimes(2, "DEFAULT"), self.sometimes(2, "="));
        match self.rng.u8(..3) {
            0 => format!("{default} COLLATE {equals} {}", self.pick(COLLATIONS)),
            _ => format!("{default} {} {equals} {}", self.pick("CHARSET|CHARACTER SET"), self.charset_or_default()),
        }
    }

    fn charset_or_default(&mut self) -> &'static str {
        if self.rng.u8(..8) == 0 { "DEFAULT" } else { self.pick(CHARSETS) }
    }

    fn any_table(&mut self) -> TableName {
        TableName::new(self.databases[self.rng.usize(..2)], self.pick(TABLES))
    }

    fn known_table(&mut self) -> TableName {
        let names: Vec<_> = self.history.tables().map(|table| table.name.clone()).collect();
        self.rng.choice(names).unwrap_or_else(|| self.any_table())
    }

    /// Now and then one that the table lacks, or that another clause adds.
    fn known_column(&mut self, table: &TableName) -> String {
        match self.history.table(table).and_then(|table| self.rng.choice(&table.columns)) {
            Some(column) if self.rng.u8(..8) == 0 => column.name.to_uppercase(),
            Some(column) if self.rng.u8(..8) > 0 => format!("`{}`", column.name),
            _ => self.pick(COLUMNS).to_owned(),
        }
    }

    fn spell(&mut self, name: &TableName, session: &str) -> String {
        let table = if self.rng.bool() { name.table.clone() } else { format!("`{}`", name.table) };
        if name.database == session && self.rng.bool() { table } else { format!("{}.{table}", name.database) }
    }

    fn list(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> String) -> String {
        (0..self.rng.usize(1..=most)).map(|_| item(self)).collect::<Vec<_>>().join(", ")
    }

    fn pick(&mut self, choices: &'static str) -> &'static str {
        self.rng.choice(choices.split('|').collect::<Vec<_>>()).unwrap()
    }

    fn maybe(&mut self, one_in: u8, make: impl FnOnce(&mut Self) -> String) -> String {
        if self.rng.u8(..one_in) == 0 { make(self) } else { String::new() }
    }

    fn sometimes(&mut self, one_in: u8, text: &str) -> String {
        self.maybe(one_in, |_| text.to_owned())
    }

    fn mariadb_only(&mut self, text: &str) -> String {
        if self.server.mariadb { self.sometimes(4, text) } else { String::new() }
    }
}
