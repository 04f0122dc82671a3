mod endpoints;
mod file;
mod files;
mod tables;

use std::env::VarError;
use std::path::Path;

use super::{Config, Pipeline};
use crate::error::{Class, Result};

const PASSWORD: &str = "hunter2 @:/?#%41&=${X}\"\\\n\t🦦[]+";
const SERVERS: &str = "source = 'mysql://r:hunter2@db1'\ntarget = 'mysql://w:hunter2@db2'";
const SHOP: &str = "tables = [{ from = 'shop.*' }]";

fn environment(name: &str) -> Result<String, VarError> {
    let value = match name {
        "PASSWORD" => PASSWORD,
        "URL" => "mysql://u:hunter2%40@[::1]:3307\n",
        "ACCOUNT" => "u:hunter2:@",
        "ADDRESS" => "db9:3309",
        "CA" => "/etc/a+b&c.pem",
        "FOUR" => "4",
        _ => return Err(VarError::NotPresent),
    };
    Ok(value.into())
}

fn parse(text: &str) -> Result<Config> {
    Config::parse_in(text, Path::new("etc/lontra.toml"), environment)
}

/// `keys` start on line 2.
fn pipeline(keys: &str) -> Result<Pipeline> {
    Ok(parse(&format!("[pipelines.p]\n{keys}"))?.pipelines.remove(0))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let error = result.expect_err(expected);
    let shown = error.to_string();
    assert!(error.class == Class::Usage && error.help.is_some(), "{error:?}");
    assert!(shown.contains(expected), "expected {expected:?} in: {shown}");
    assert!(!shown.contains("hunter"), "a secret is in: {shown}");
}
