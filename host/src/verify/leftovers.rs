//! What lies in the mapped databases of the source and is not replicated.

use serde::Serialize;

use super::report::dotted;
use crate::capture::Source;
use crate::change::TableName;
use crate::config::Tables;
use crate::error::Result;
use crate::mysql::catalog;
use crate::mysql::grants::On;

const OBJECTS: [&str; 4] = [
    "SELECT IF(TABLE_TYPE = 'VIEW', 'view', 'table'), TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES",
    "SELECT LOWER(ROUTINE_TYPE), ROUTINE_SCHEMA, ROUTINE_NAME FROM information_schema.ROUTINES",
    "SELECT 'trigger', TRIGGER_SCHEMA, TRIGGER_NAME FROM information_schema.TRIGGERS",
    "SELECT 'event', EVENT_SCHEMA, EVENT_NAME FROM information_schema.EVENTS",
];

/// A server lists each kind only to an account with that privilege.
const PRIVILEGES: [(&str, &str); 4] =
    [("tables and views", "SELECT"), ("routines", "EXECUTE"), ("triggers", "TRIGGER"), ("events", "EVENT")];

#[derive(Default, Serialize)]
pub struct Leftovers {
    pub not_replicated: Vec<Object>,
    pub not_visible: Vec<Unseen>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Object {
    pub kind: String,
    pub name: String,
}

#[derive(Serialize)]
pub struct Unseen {
    pub database: String,
    pub kind: &'static str,
    pub needs: &'static str,
}

impl Leftovers {
    pub async fn list(source: &mut Source, tables: &Tables) -> Result<Self> {
        let mut databases = catalog::databases(&mut source.session).await?;
        databases.retain(|name, _| tables.database(name).is_some());
        let mut leftovers = Self::default();
        for sql in OBJECTS {
            for (kind, database, table) in source.session.all::<(String, String, String)>(sql).await? {
                let name = TableName { database, table };
                if databases.contains_key(&name.database) && (kind != "table" || tables.follow(&name).is_none()) {
                    leftovers.not_replicated.push(Object { kind, name: dotted(&name) });
                }
            }
        }
        leftovers.not_replicated.sort();
        for database in databases.into_keys() {
            let lacks = |(_, needs): &(_, &str)| source.grants.require(&[needs], On::Database(&database)).is_err();
            let unseen = |(kind, needs)| Unseen { database: database.clone(), kind, needs };
            leftovers.not_visible.extend(PRIVILEGES.into_iter().filter(lacks).map(unseen));
        }
        Ok(leftovers)
    }
}
