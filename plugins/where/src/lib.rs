//! The standard `where` plugin: keeps the rows for which a predicate in MySQL's syntax is true.
//!
//! The text is parsed at setup, compiled for each table into nodes whose types are settled, and evaluated for each row.
//! What would not give MySQL's answer is refused in one of the first two steps.

mod compile;
mod eval;
mod syntax;
#[cfg(test)]
mod tests;

use lontra_plugin::{Filter, Plan, Result, Row, Table};

use crate::eval::Node;
use crate::syntax::Expr;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    predicate: String,
}

#[derive(serde::Deserialize)]
#[serde(try_from = "Config")]
struct Where {
    text: String,
    predicate: Expr,
}

impl TryFrom<Config> for Where {
    type Error = String;

    fn try_from(Config { predicate: text }: Config) -> Result<Self, String> {
        Ok(Self { predicate: syntax::parse(&text).map_err(|fault| fault.explain(&text))?, text })
    }
}

impl Filter for Where {
    fn plan(&self, table: &Table) -> Result<Plan> {
        compile::plan(&self.predicate, table).map_err(|fault| fault.explain(&self.text).into())
    }

    fn keep(&self, row: &Row) -> Result<bool> {
        Ok(row.state::<Node>()?.truth(Some(row))? == Some(true))
    }
}

lontra_plugin::export!(Where: Filter);

/// What is wrong with a predicate, and at which byte.
struct Fault {
    at: usize,
    cause: String,
}

impl Fault {
    fn new(at: usize, cause: impl ToString) -> Self {
        Self { at, cause: cause.to_string() }
    }

    fn explain(&self, text: &str) -> String {
        format!("at character {} of the predicate: {}", text[..self.at].chars().count() + 1, self.cause)
    }
}
