//! Finds output of a plugin that the target would certainly refuse. No error here quotes a value.

use crate::change::{Binding, BoundColumn, Cell, ColumnType, Route, Row, Value};
use crate::error::{Error, Result, printable};

/// A column that only the old version writes must be able to do without.
pub fn check_columns(old: &Binding, new: &Binding) -> Result<()> {
    let lost = |bound: &&BoundColumn| bound.detail.required && new.table.column_index(&bound.column.name).is_none();
    old.columns.iter().find(lost).map_or(Ok(()), |bound| {
        let (name, table) = (printable(&bound.column.name), &new.table.name);
        Err(Error::data(format!("no plugin writes column `{name}` of {table} any more, and it has no default"))
            .help("give the column a default on the target"))
    })
}

pub fn check_row(row: &Row, route: &Route, binding: &Binding) -> Result<()> {
    for (index, bound) in binding.columns.iter().enumerate().filter(|&(index, _)| route.computed[index]) {
        let misfit = match row.cell(index) {
            Cell::Null => (!bound.detail.nullable).then(|| "NULL".to_owned()),
            Cell::Value(value) => misfit(value.decode()?, bound).or_else(|| {
                let converted = bound.convert(&route.table.columns[index].kind, value);
                converted.err().map(|_| "a value that it would round".to_owned())
            }),
            Cell::Absent | Cell::JsonDiff(_) => None,
        };
        if let Some(misfit) = misfit {
            let (name, table) = (printable(&bound.column.name), &route.table.name);
            return Err(Error::data(format!(
                "column `{name}` of {table} cannot take what a plugin gives it: {misfit}"
            ))
            .help("change the plugin, or the column on the target"));
        }
    }
    Ok(())
}

fn misfit(value: Value<'_>, target: &BoundColumn) -> Option<String> {
    let kind = &target.column.kind;
    let (text, size) = match value {
        Value::Int(number) => (number.to_string(), None),
        Value::UInt(number) => (number.to_string(), None),
        Value::Utf8(text) => (String::from_utf8_lossy(text).into_owned(), None),
        Value::Binary { bytes, zeros } if *kind == ColumnType::Binary => (String::new(), Some(bytes.len() + zeros)),
        _ => return None,
    };
    let longer = |length: usize, unit: &str| {
        target.detail.length.filter(|&most| length as u64 > most).map(|most| format!("more than {most} {unit}"))
    };
    let number = text.trim().parse::<f64>();
    let fits = match kind {
        ColumnType::Text { .. } => return longer(text.trim_end_matches(' ').chars().count(), "characters"),
        ColumnType::Binary => return longer(size.unwrap_or(text.len()), "bytes"),
        ColumnType::Int { bytes, unsigned } => {
            let span = 256_f64.powi(i32::from(*bytes));
            let least = if *unsigned { 0.0 } else { -span / 2.0 };
            number.is_ok_and(|number| (least..=least + span - 1.0).contains(&number.round()))
        }
        ColumnType::Decimal { precision, scale } => {
            number.is_ok_and(|number| number.abs() <= 10_f64.powi(i32::from(*precision) - i32::from(*scale)))
        }
        ColumnType::Float | ColumnType::Double | ColumnType::Year => number.is_ok(),
        ColumnType::Date | ColumnType::Time { .. } | ColumnType::DateTime { .. } | ColumnType::Timestamp { .. } => {
            text.contains(|c: char| c.is_ascii_digit())
        }
        ColumnType::Json => serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(),
        // The collation decides which other letters are equal.
        ColumnType::Enum { labels } => {
            let may_match = |label: &String| !label.is_ascii() || label.eq_ignore_ascii_case(text.trim_end());
            number.is_ok() || text.is_empty() || !text.is_ascii() || labels.iter().any(may_match)
        }
        _ => true,
    };
    (!fits).then(|| format!("a value that is no {kind}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::{Column, ColumnDetail};

    #[test]
    fn each_type_takes_its_last_value_and_refuses_the_next() {
        for (kind, taken, refused) in [
            (ColumnType::Text { charset: "utf8mb4".into() }, "ééé ", "abcd"),
            (ColumnType::Binary, "abc", "éé"),
            (ColumnType::Int { bytes: 1, unsigned: false }, "-128", "128"),
            (ColumnType::Int { bytes: 8, unsigned: true }, "18446744073709551615", "-1"),
            (ColumnType::Decimal { precision: 4, scale: 2 }, "-99.99", "101"),
            (ColumnType::Double, "1e9", "***"),
            (ColumnType::Date, "2024-02-29", "***"),
            (ColumnType::Json, "[1]", "[1"),
            (ColumnType::Enum { labels: vec!["red".into()] }, "RED", "blue"),
        ] {
            let target = BoundColumn {
                column: Column::new("c", kind),
                detail: ColumnDetail { length: Some(3), ..ColumnDetail::default() },
                by_label: false,
                converted: true,
            };
            assert_eq!(misfit(Value::Utf8(taken.as_bytes()), &target), None, "{taken}");
            assert!(misfit(Value::Utf8(refused.as_bytes()), &target).is_some(), "{refused}");
        }
    }
}
