//! Reads definitions from `information_schema`.

use std::collections::{BTreeMap, BTreeSet};

use mysql_async::Row;
use mysql_async::prelude::Queryable;

use super::{Session, classify, labels, quote_name, quote_table, quote_text};
use crate::change::{
    Column, ColumnDetail, ColumnType, Described, Fit, ForeignKey, IndexPart, Reaction, Table, TableName, UniqueIndex,
};
use crate::error::Result;
use crate::schema::{self, DatabaseDefaults};

const USER_DATABASES: &str = "NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')";
/// Engines whose writes a rollback does not undo.
const NOT_TRANSACTIONAL: [&str; 7] = ["MyISAM", "MRG_MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE", "FEDERATED"];

pub(super) fn charset_of(collation: &str) -> String {
    match collation.split('_').next() {
        Some("utf8") | None => "utf8mb3".to_owned(),
        Some(charset) => charset.to_owned(),
    }
}

fn fit(declared: &str) -> Fit {
    let mut parts = declared.split(['(', ',', ')', ' ']);
    let (name, mut sizes) = (parts.next().unwrap_or_default(), parts.map_while(|size| size.parse().ok()));
    match (name, sizes.next(), sizes.next()) {
        ("char", ..) => Fit::Spaces(0),
        ("varchar", Some(length), _) => Fit::Spaces(length),
        // These count bytes, of which a character takes up to four.
        ("tinytext", ..) => Fit::Spaces(0xFF / 4),
        ("text", ..) => Fit::Spaces(0xFFFF / 4),
        ("mediumtext", ..) => Fit::Spaces(0xFF_FFFF / 4),
        ("binary", Some(width), _) => Fit::Bytes(width),
        ("double", _, Some(places)) => Fit::Places(places as u32),
        ("float", _, Some(places)) => Fit::FloatPlaces(places as u32),
        _ => Fit::Exact,
    }
}

fn is_unsettled(declared: &str, expression: &str) -> bool {
    const SIGNS: [&str; 11] =
        ["date", "time", "year", "quarter", "month", "week", "day", "hour", "minute", "second", "/"];
    // Names lie between backticks.
    let mut code = expression.split('`').step_by(2).chain(declared.split('(').next()).map(str::to_lowercase);
    !expression.is_empty() && code.any(|code| SIGNS.iter().any(|sign| code.contains(sign)))
}

/// Sets [`Described::zoned`], which only a table that is to be written needs.
pub async fn note_zoned(session: &mut Session, described: &mut Described) -> Result<()> {
    let timestamps =
        described.table.columns.iter().filter(|column| matches!(column.kind, ColumnType::Timestamp { .. }));
    let names: Vec<String> = timestamps.map(|column| quote_name(&column.name)).collect();
    if !names.is_empty() {
        let definition = show_create(session, &format!("TABLE {}", quote_table(&described.table.name))).await?;
        let computes = |line: &&str| line.contains(" GENERATED ALWAYS AS ") || line.contains(" CHECK (");
        let mut expressions = definition.iter().flat_map(|text| text.lines()).filter(computes);
        described.zoned = expressions.any(|line| names.iter().any(|name| line.contains(name)));
    }
    Ok(())
}

/// A column that some servers lack, or that is NULL, reads as empty.
fn text(row: &Row, column: &str) -> String {
    row.get_opt::<String, _>(column).and_then(Result::ok).unwrap_or_default()
}

pub async fn databases(session: &mut Session) -> Result<BTreeMap<String, DatabaseDefaults>> {
    let sql = format!(
        "SELECT SCHEMA_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME {USER_DATABASES}"
    );
    let defaults = |(name, collation): (String, String)| {
        (name, DatabaseDefaults { charset: charset_of(&collation), collation: Some(collation) })
    };
    Ok(session.all(&sql).await?.into_iter().map(defaults).collect())
}

/// The base tables that the account can see.
pub async fn table_names(session: &mut Session) -> Result<BTreeSet<TableName>> {
    let sql = format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE <> 'VIEW' AND TABLE_SCHEMA {USER_DATABASES}"
    );
    Ok(session
        .all::<(String, String)>(&sql)
        .await?
        .into_iter()
        .map(|(database, table)| TableName { database, table })
        .collect())
}

/// Describes those of `names` that exist.
pub async fn describe<'a>(
    session: &mut Session,
    names: impl IntoIterator<Item = &'a TableName>,
) -> Result<BTreeMap<TableName, Described>> {
    let mut by_database: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for name in names {
        by_database.entry(&name.database).or_default().push(&name.table);
    }
    let mut described = BTreeMap::new();
    for (database, tables) in by_database {
        for tables in tables.chunks(500) {
            let found = Selection { session, database, tables }.describe().await?;
            described.extend(found.into_values().map(|table| (table.table.name.clone(), table)));
        }
    }
    Ok(described)
}

/// Some tables of one database.
struct Selection<'a> {
    session: &'a mut Session,
    database: &'a str,
    tables: &'a [&'a str],
}

impl Selection<'_> {
    /// The selected tables' rows of a view, each with its table's name as it was asked for.
    async fn rows(&mut self, view: &str, columns: &str, rest: &str) -> Result<Vec<(String, Row)>> {
        let [schema, table] = match view {
            "TRIGGERS" => ["EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE"],
            _ => ["TABLE_SCHEMA", "TABLE_NAME"],
        };
        // MariaDB looks up only the first name of a list whose names all collate alike, as `Stock` and `stock` do.
        let unlike = (self.tables.len() > 1).then_some(&"");
        let names = self.tables.iter().chain(unlike).map(|name| quote_text(name)).collect::<Vec<_>>().join(", ");
        let database = quote_text(self.database);
        let sql = format!(
            "SELECT {columns}, {schema} AS db, {table} AS tbl FROM information_schema.{view} \
             WHERE {schema} = {database} AND {table} IN ({names}) {rest}"
        );
        // Some servers compare these names in any letter case, even where tables differ by it.
        let folds = self.session.kind.lower_case_names;
        let same = |asked: &str, found: &str| if folds { asked.to_lowercase() == found } else { asked == found };
        let asked = |row: Row| {
            let found = text(&row, "tbl");
            let name = self.tables.iter().find(|name| same(name, &found))?;
            same(self.database, &text(&row, "db")).then(|| ((*name).to_owned(), row))
        };
        Ok(self.session.all(&sql).await?.into_iter().filter_map(asked).collect())
    }

    async fn describe(mut self) -> Result<BTreeMap<String, Described>> {
        let mut tables = BTreeMap::new();
        for (name, row) in self.rows("TABLES", "ENGINE, TABLE_COLLATION", "AND TABLE_TYPE <> 'VIEW'").await? {
            let table = Table {
                name: TableName::new(self.database, &name),
                columns: Vec::new(),
                charset: charset_of(&text(&row, "TABLE_COLLATION")),
                hidden_columns: 0,
                collation: Some(schema::canonical(&text(&row, "TABLE_COLLATION"))),
                primary_key: Some(Vec::new()),
            };
            let transactional =
                !NOT_TRANSACTIONAL.iter().any(|engine| engine.eq_ignore_ascii_case(&text(&row, "ENGINE")));
            tables.insert(
                name,
                Described {
                    table,
                    details: Vec::new(),
                    unique_indexes: Vec::new(),
                    triggers: Vec::new(),
                    transactional,
                    zoned: false,
                },
            );
        }
        let columns = "COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, EXTRA, GENERATION_EXPRESSION, \
                       COLUMN_DEFAULT IS NULL AS NO_DEFAULT, CHARACTER_MAXIMUM_LENGTH";
        for (name, row) in self.rows("COLUMNS", columns, "ORDER BY ORDINAL_POSITION").await? {
            if let Some(table) = tables.get_mut(&name) {
                self.add_column(table, &row)?;
            }
        }
        for (name, row) in self.rows("STATISTICS", "STATISTICS.*", "ORDER BY SEQ_IN_INDEX").await? {
            if let Some(table) = tables.get_mut(&name) {
                self.add_index_part(table, &row);
            }
        }
        for (name, row) in self.rows("TRIGGERS", "TRIGGER_NAME", "").await? {
            if let Some(table) = tables.get_mut(&name) {
                table.triggers.push(text(&row, "TRIGGER_NAME"));
            }
        }
        for described in tables.values_mut() {
            labels::restore(self.session, described).await?;
        }
        Ok(tables)
    }

    fn add_column(&self, described: &mut Described, row: &Row) -> Result<()> {
        let collation = Some(text(row, "COLLATION_NAME")).filter(|name| !name.is_empty());
        let charset = collation.as_deref().map(charset_of);
        let kind = schema::column_type(&text(row, "COLUMN_TYPE"), charset.as_deref(), self.session.kind);
        let extra = text(row, "EXTRA").to_uppercase();
        described.table.columns.push(Column {
            name: text(row, "COLUMN_NAME"),
            kind: kind.map_err(|error| error.about(&described.table.name))?,
            generated: extra.contains("VIRTUAL GENERATED") || extra.contains("STORED GENERATED"),
            collation: collation.as_deref().filter(|name| *name != "binary").map(schema::canonical),
        });
        let nullable = text(row, "IS_NULLABLE") == "YES";
        let (stored, self_updating) = (extra.contains("STORED GENERATED"), extra.contains("ON UPDATE"));
        let declared = text(row, "COLUMN_TYPE");
        described.details.push(ColumnDetail {
            fit: fit(&declared),
            unsettled: is_unsettled(&declared, &text(row, "GENERATION_EXPRESSION")),
            declared,
            stored,
            collation,
            nullable,
            required: !nullable && text(row, "NO_DEFAULT") == "1" && !extra.contains("AUTO_INCREMENT"),
            length: text(row, "CHARACTER_MAXIMUM_LENGTH").parse().ok(),
            self_updating,
        });
        Ok(())
    }

    fn add_index_part(&self, described: &mut Described, row: &Row) {
        let column = Some(text(row, "COLUMN_NAME")).filter(|name| !name.is_empty());
        let long_unique = self.session.kind.mariadb && text(row, "INDEX_TYPE") == "HASH";
        described.table.hidden_columns += usize::from(column.is_none() || long_unique);
        if text(row, "NON_UNIQUE") != "0" {
            return;
        }
        let name = text(row, "INDEX_NAME");
        if name == "PRIMARY" {
            let index = column.as_deref().and_then(|column| described.table.column_index(column));
            described.table.primary_key.get_or_insert_default().extend(index);
        }
        let part = IndexPart { column, prefix: !text(row, "SUB_PART").is_empty() };
        match described.unique_indexes.iter_mut().find(|index| index.name == name) {
            Some(index) => index.parts.push(part),
            None => {
                let visible = text(row, "IS_VISIBLE") != "NO" && text(row, "IGNORED") != "YES";
                described.unique_indexes.push(UniqueIndex {
                    primary: name == "PRIMARY",
                    name,
                    visible,
                    parts: vec![part],
                });
            }
        }
    }
}

/// The foreign keys that the account can see, if either end lies in a `wanted` database.
pub async fn foreign_keys(session: &mut Session, wanted: impl Fn(&str) -> bool) -> Result<Vec<ForeignKey>> {
    let sql = format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, \
         REFERENCED_COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE \
         WHERE REFERENCED_TABLE_NAME IS NOT NULL AND TABLE_SCHEMA {USER_DATABASES} ORDER BY ORDINAL_POSITION"
    );
    let mut by_child: BTreeMap<TableName, BTreeMap<String, ForeignKey>> = BTreeMap::new();
    for row in session.all::<Row>(&sql).await? {
        let child = TableName::new(text(&row, "TABLE_SCHEMA"), text(&row, "TABLE_NAME"));
        let parent = TableName::new(text(&row, "REFERENCED_TABLE_SCHEMA"), text(&row, "REFERENCED_TABLE_NAME"));
        if wanted(&child.database) || wanted(&parent.database) {
            let name = text(&row, "CONSTRAINT_NAME");
            let key = by_child.entry(child.clone()).or_default().entry(name.clone()).or_insert(ForeignKey {
                name,
                child,
                columns: Vec::new(),
                parent,
                parent_columns: Vec::new(),
                on_delete: Reaction::Refuse,
                on_update: Reaction::Refuse,
            });
            key.columns.push(text(&row, "COLUMN_NAME"));
            key.parent_columns.push(text(&row, "REFERENCED_COLUMN_NAME"));
        }
    }
    if by_child.is_empty() {
        return Ok(Vec::new());
    }
    let sql = "SELECT CONSTRAINT_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, \
               CONCAT('ON DELETE ', DELETE_RULE, ' ON UPDATE ', UPDATE_RULE) FROM information_schema.REFERENTIAL_CONSTRAINTS";
    let entry = |(database, table, name, rules): (String, String, String, String)| {
        ((TableName { database, table }, name), rules)
    };
    let mut listed: BTreeMap<_, _> = session.all(sql).await?.into_iter().map(entry).collect();
    let mut all = Vec::new();
    for key in by_child.into_values().flat_map(BTreeMap::into_values) {
        let rules = match listed.remove(&(key.child.clone(), key.name.clone())) {
            Some(rules) => rules,
            None => printed_rules(session, &key).await?,
        };
        let reaction = |event: &str| match rules.split_once(event) {
            Some((_, rest)) if rest.starts_with("CASCADE") => Reaction::Cascade,
            Some((_, rest)) if rest.starts_with("SET NULL") => Reaction::SetNull,
            _ => Reaction::Refuse,
        };
        all.push(ForeignKey { on_delete: reaction("ON DELETE "), on_update: reaction("ON UPDATE "), ..key });
    }
    Ok(all)
}

/// MariaDB lists a key's rules only to an account that may do more than read.
async fn printed_rules(session: &mut Session, key: &ForeignKey) -> Result<String> {
    let definition = show_create(session, &format!("TABLE {}", quote_table(&key.child))).await?.unwrap_or_default();
    let head = format!("\n  CONSTRAINT {} FOREIGN KEY ", quote_name(&key.name));
    let line = definition.split_once(&head).and_then(|(_, rest)| rest.lines().next()).unwrap_or_default();
    Ok(line.rsplit(')').next().unwrap_or_default().to_owned())
}

/// The columns of each unique index, in lower case, for every table that the account can see.
pub type UniqueColumns = BTreeMap<TableName, Vec<BTreeSet<String>>>;

pub async fn unique_columns(session: &mut Session) -> Result<UniqueColumns> {
    let sql = format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS \
         WHERE NON_UNIQUE = 0 AND TABLE_SCHEMA {USER_DATABASES}"
    );
    let mut indexes: BTreeMap<(TableName, String), BTreeSet<String>> = BTreeMap::new();
    for (database, table, index, column) in session.all::<(String, String, String, Option<String>)>(&sql).await? {
        indexes
            .entry((TableName { database, table }, index))
            .or_default()
            .insert(column.unwrap_or_default().to_lowercase());
    }
    let mut tables: UniqueColumns = table_names(session).await?.into_iter().map(|name| (name, Vec::new())).collect();
    for ((name, _), columns) in indexes {
        tables.entry(name).or_default().push(columns);
    }
    Ok(tables)
}

/// The definition of `TABLE name` or `DATABASE name`, if it exists.
pub async fn show_create(session: &mut Session, object: &str) -> Result<Option<String>> {
    match session.conn.query_first::<Row, _>(format!("SHOW CREATE {object}")).await {
        Ok(row) => {
            Ok(row.and_then(|row| row.get::<Vec<u8>, _>(1)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        }
        Err(mysql_async::Error::Server(error)) if matches!(error.code, 1049 | 1146) => Ok(None),
        Err(error) => Err(classify(error)),
    }
}
