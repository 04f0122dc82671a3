use anyhow::Result;

use super::{quote, show};
use crate::Connection;

/// `SHOW CREATE TABLE` without the AUTO_INCREMENT counter, and with each column's collation spelled one way.
pub fn exact(connection: &mut Connection, table: &str) -> Result<String> {
    let (_, text): (Vec<u8>, Vec<u8>) = connection.value(&format!("SHOW CREATE TABLE {table}"))?;
    // A binary column's default need not be UTF-8.
    let mut text: String =
        text.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect();
    let options = text.find("\n) ENGINE=").unwrap_or(text.len());
    if let Some((before, after)) = text[options..].split_once(" AUTO_INCREMENT=") {
        let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
        text = format!("{}{before}{rest}", &text[..options]);
    }
    // The server prints a column's character set and collation, one or neither, by how the table came about.
    let fields = ["Field", "Type", "Collation"];
    for [name, kind, collation] in show(connection, &format!("SHOW FULL COLUMNS FROM {table}"), fields)? {
        let column = format!("\n  {} {kind}", quote(&name));
        let (Some((before, rest)), Some((charset, _))) = (text.split_once(&column), collation.split_once('_')) else {
            continue;
        };
        let clauses = [format!(" CHARACTER SET {charset}"), format!(" COLLATE {collation}")];
        let rest = clauses.iter().fold(rest, |rest, clause| rest.strip_prefix(clause).unwrap_or(rest));
        text = format!("{before}{column} COLLATE {collation}{rest}");
    }
    Ok(text)
}

/// Columns and indexes, in the terms that MySQL 5.7 and 8 share.
///
/// It leaves out integer display widths, which 8 has dropped, and collations, whose defaults differ.
pub fn portable(connection: &mut Connection, table: &str) -> Result<String> {
    let mut lines = vec![table.to_owned()];
    let fields = ["Field", "Type", "Collation", "Null", "Default"];
    for [name, kind, collation, null, default] in show(connection, &format!("SHOW FULL COLUMNS FROM {table}"), fields)?
    {
        let kind = match kind.split_once('(') {
            Some((base, rest)) if base.ends_with("int") || base == "year" => {
                format!("{base}{}", rest.split_once(')').map_or("", |(_, sign)| sign))
            }
            _ => kind,
        };
        // MySQL 8 lists a TIMESTAMP's default in the zone that it was written in, and 5.7 in the reader's.
        let default = if kind.starts_with("timestamp") { String::new() } else { default };
        let charset = collation.split('_').next().unwrap_or_default().replace("utf8mb3", "utf8");
        lines.push(format!("{name} {kind} {charset} null={null} default={default}"));
    }
    let fields = ["Key_name", "Seq_in_index", "Column_name", "Sub_part", "Non_unique"];
    let mut indexes = show(connection, &format!("SHOW INDEX FROM {table}"), fields)?;
    indexes.sort();
    lines.extend(indexes.iter().map(|part| format!("index {}", part.join(" "))));
    Ok(lines.join("\n  "))
}
