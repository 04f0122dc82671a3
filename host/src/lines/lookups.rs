//! Answers to a processor's lookups, typed beside its input.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Image;
use super::print::json;
use super::read::table;
use super::typed::{infer, inferred, read_row};
use crate::change::{Cell, ColumnType, TableName};
use crate::error::Result;
use crate::route::columns::Reader;
use crate::route::definition::describe;
use crate::route::lookup::no_such_lookup;
use crate::sandbox::Lookups;
use crate::sandbox::wit::{Answer, Rows, TextForm};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LookupLine {
    lookup: String,
    #[serde(default)]
    arguments: Vec<Value>,
    rows: Vec<Image>,
}

/// Arguments that no line gives find no row.
#[derive(Default)]
pub struct TypedLookups(BTreeMap<String, Answers>);

#[derive(Default)]
struct Answers {
    columns: Vec<(String, Option<ColumnType>)>,
    rows: BTreeMap<String, Vec<Image>>,
}

impl TypedLookups {
    pub(super) fn add(&mut self, line: LookupLine) -> Result<()> {
        let answers = self.0.entry(line.lookup).or_default();
        line.rows.iter().try_for_each(|row| infer(&mut answers.columns, row))?;
        answers.rows.entry(Value::from(line.arguments).to_string()).or_default().extend(line.rows);
        Ok(())
    }
}

impl Lookups for TypedLookups {
    fn query(&self, name: &str, arguments: &Rows, form: TextForm) -> Result<Result<Answer, String>> {
        let Some(answers) = self.0.get(name) else {
            let example = r#"{"lookup":"NAME","arguments":[1],"rows":[{"name":"a"}]}"#;
            return Ok(Err(format!("{}: add a line such as {example} to the input", no_such_lookup(name))));
        };
        let table = table(TableName::new("lookup", name), inferred(answers.columns.clone()));
        let mut answer = Answer::of(describe(&table.name, &table).columns, form);
        for owner in 0..arguments.count {
            let asked: Value = arguments.columns.iter().map(|cells| json(cells.get(owner as usize))).collect();
            for image in answers.rows.get(&asked.to_string()).into_iter().flatten() {
                let row = read_row(&table, image)?;
                for (index, cells) in answer.rows.columns.iter_mut().enumerate() {
                    let cell = Some(row.cell(index)).filter(Cell::is_known).unwrap_or(Cell::Null);
                    Reader::new(index, &table.columns[index]).push(cell, answer.owners.len(), cells)?;
                }
                answer.end_row(owner);
            }
        }
        Ok(Ok(answer))
    }
}
