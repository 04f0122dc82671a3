//! A filter that misbehaves as each row's `email` tells it to, and keeps every row that it survives.

use std::cell::Cell;
use std::hint::black_box;

use lontra_plugin::{Filter, Level, Plan, Result, Row, Table, log};

#[derive(serde::Deserialize)]
struct Faulty {
    #[serde(skip)]
    worn: Cell<bool>,
}

fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
}

impl Filter for Faulty {
    fn plan(&self, _: &Table) -> Result<Plan> {
        log(Level::Info, "planned\nforged line");
        Ok(Plan::reads(["email"]))
    }

    fn keep(&self, row: &Row) -> Result<bool> {
        let email: &str = row.get("email")?;
        match email.split('@').next() {
            Some("error") => return Err(format!("cannot take {email}").into()),
            Some("panic") => panic!("cannot take {email}"),
            Some("loop") => while black_box(true) {},
            Some("memory") => loop {
                black_box(Vec::<u8>::with_capacity(32 << 20)).leak();
            },
            Some("leak") => std::mem::forget(black_box(Vec::<u8>::with_capacity(100 << 20))),
            Some("stack") => drop(black_box(recurse(0).to_string())),
            Some("log") => log(Level::Warn, email),
            Some("flood") => (0..5_000).for_each(|_| log(Level::Warn, &email.repeat(500))),
            Some("once") => assert!(!self.worn.replace(true), "an instance takes only one such row"),
            _ => {}
        }
        Ok(true)
    }
}

lontra_plugin::export!(Faulty: Filter);
