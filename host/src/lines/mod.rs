//! Changes as JSON lines: what `lontra tail` prints, and what `lontra plugin test` reads and prints.
//!
//! Values have the form in which plugins see them, with bytes as `0x` and hex digits.

mod expected;
mod lookups;
mod print;
mod read;
mod typed;

use std::fmt;
use std::marker::PhantomData;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

pub use expected::first_difference;
pub use print::{ChangeLine, Printer, line};
pub use read::{Input, read_text};

use crate::change::TableName;

/// A JSON object that keeps its order, which is that of a table's columns.
#[derive(Clone, Debug)]
pub struct Fields<T>(Vec<(String, T)>);

/// With each value as it was typed, so that a number loses no digit.
type Image = Fields<Box<RawValue>>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DefinitionLine {
    table: String,
    /// With SQL types.
    columns: Fields<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    groups: Vec<Vec<String>>,
}

impl<T: Serialize> Serialize for Fields<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Fields<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for InOrder<T> {
            type Value = Fields<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object in braces")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields<T>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
            }
        }

        deserializer.deserialize_map(InOrder(PhantomData))
    }
}

/// `database.table`, with backticks round a database that has a dot.
fn spell(name: &TableName) -> String {
    let TableName { database, table } = name;
    if database.contains(['.', '`']) {
        format!("`{}`.{table}", database.replace('`', "``"))
    } else {
        format!("{database}.{table}")
    }
}

fn read_name(text: &str) -> Option<TableName> {
    let Some(quoted) = text.strip_prefix('`') else {
        return text.split_once('.').map(|(database, table)| TableName::new(database, table));
    };
    // A doubled backtick cannot end the name.
    let end = quoted.replace("``", "__").find("`.")?;
    Some(TableName::new(quoted[..end].replace("``", "`"), &quoted[end + 2..]))
}
