//! The standard `audit-log` plugin: each change becomes a row of a log table, in the change's own transaction.

#[cfg(test)]
mod tests;

use std::time::{Duration, UNIX_EPOCH};

use lontra_plugin::{
    Change, ChangeKind, ColumnType, Emitter, Origin, Plan, Processor, Result, Row, Table, TableName, Value, Verdict,
};

const COLUMNS: [(&str, ColumnType); 11] = [
    ("source_database", ColumnType::TEXT),
    ("source_table", ColumnType::TEXT),
    ("kind", ColumnType::TEXT),
    ("origin", ColumnType::TEXT),
    ("position", ColumnType::TEXT),
    ("gtid", ColumnType::TEXT),
    ("committed_at", ColumnType::Datetime(6)),
    ("row_key", ColumnType::Json),
    ("before_row", ColumnType::Json),
    ("after_row", ColumnType::Json),
    ("changed", ColumnType::Json),
];

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct AuditLog {
    table: LogTable,
    /// Whether the changes go on to their own tables too.
    #[serde(default = "yes")]
    pass: bool,
    /// Whether the rows of the initial copy are logged.
    #[serde(default = "yes")]
    log_copy: bool,
}

fn yes() -> bool {
    true
}

#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
struct LogTable(TableName);

impl TryFrom<String> for LogTable {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (mut parts, mut part, mut quoted, mut chars) = (Vec::new(), String::new(), false, text.chars().peekable());
        while let Some(c) = chars.next() {
            match c {
                '`' if quoted && chars.next_if_eq(&'`').is_some() => part.push(c),
                '`' => quoted = !quoted,
                '.' if !quoted => parts.push(std::mem::take(&mut part)),
                _ => part.push(c),
            }
        }
        match parts.as_slice() {
            [database] if !(quoted || database.is_empty() || part.is_empty()) => {
                Ok(Self(TableName::new(database, part)))
            }
            _ => Err("write `table` as \"database.table\", with backticks around a name that holds a dot"),
        }
    }
}

impl Processor for AuditLog {
    fn plan(&self, table: &Table) -> Result<Plan> {
        let LogTable(log) = &self.table;
        if table.target == *log {
            return Err(format!(
                "`{log}` is the log, and cannot also be replicated to: put `{}` in `skip`",
                table.name
            )
            .into());
        }
        Ok(Plan::reads_all(table).writes_table(log.clone(), COLUMNS).every_change().partial_images())
    }

    fn process(&self, change: &Change, out: &mut Emitter) -> Result<Verdict> {
        let (table, transaction) = (change.table(), change.transaction());
        if self.log_copy || transaction.origin != Origin::Copy {
            let image = |row: Option<Row>| row.map(|row| object(table, 0..table.columns.len(), &[row])).transpose();
            // A partial image after an update lacks the parts of the key that stayed.
            let images = [change.row(), change.before().unwrap_or(change.row())];
            let key = table.primary_key.as_ref().filter(|key| !key.is_empty());
            let key = key.map(|key| object(table, key.iter().map(|&index| index as usize), &images)).transpose()?;
            let changed: Vec<_> = change.changed_columns().map(|column| &column.name).collect();
            out.emit_to(0, ChangeKind::Insert)?
                .set("source_database", &table.name.database)?
                .set("source_table", &table.name.table)?
                .set("kind", change.kind().name())?
                .set("origin", transaction.origin.name())?
                .set("position", &transaction.position)?
                .set("gtid", &transaction.gtid)?
                .set("committed_at", transaction.commit_time.map(datetime))?
                .set("row_key", key)?
                .set("before_row", image(change.before())?)?
                .set("after_row", image(change.after())?)?
                .set("changed", serde_json::to_string(&changed)?)?;
        }
        Ok(if self.pass { Verdict::Pass } else { Verdict::Drop })
    }
}

lontra_plugin::export!(AuditLog: Processor);

/// These columns as a JSON object, each from the first image that has it.
fn object(table: &Table, columns: impl Iterator<Item = usize>, images: &[Row]) -> Result<String> {
    let mut json = Vec::with_capacity(256);
    json.push(b'{');
    for index in columns {
        let Some(row) = images.iter().find(|row| row.has(index).is_ok_and(|has| has)) else { continue };
        json.extend((json.len() > 1).then_some(b','));
        serde_json::to_writer(&mut json, &table.columns[index].name)?;
        json.push(b':');
        match row.get(index)? {
            Value::Null => serde_json::to_writer(&mut json, &()),
            Value::Signed(number) => serde_json::to_writer(&mut json, &number),
            Value::Unsigned(number) => serde_json::to_writer(&mut json, &number),
            Value::Double(number) => serde_json::to_writer(&mut json, &number),
            Value::Text(text) => serde_json::to_writer(&mut json, text),
            Value::Bytes(bytes) => serde_json::to_writer(&mut json, &format!("0x{}", hex::encode(bytes))),
        }?;
    }
    json.push(b'}');
    Ok(String::from_utf8(json)?)
}

fn datetime(microseconds: u64) -> String {
    let time = humantime::format_rfc3339_micros(UNIX_EPOCH + Duration::from_micros(microseconds)).to_string();
    time.trim_end_matches('Z').replace('T', " ")
}
