//! What the connected account may do, so that a missing grant is found before anything is written.

use std::sync::LazyLock;

use regex::Regex;

use super::{Session, quote_name, quote_text};
use crate::change::TableName;
use crate::error::{Error, Result, printable};

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(\*|`(?:[^`]|``)*`)";
    Regex::new(&format!(r"(?s)^GRANT (.+?) ON {name}\.{name} TO ")).expect("the pattern is constant")
});

pub struct Grants {
    account: String,
    grants: Vec<Grant>,
}

struct Grant {
    privileges: Vec<String>,
    scope: Scope,
}

enum Scope {
    Server,
    Databases(Regex),
    Table(TableName),
}

/// What a privilege is needed on.
#[derive(Clone, Copy)]
pub enum On<'a> {
    Server,
    Database(&'a str),
    Table(&'a TableName),
}

impl Grants {
    pub async fn read(session: &mut Session) -> Result<Self> {
        let account: String = session.one("SELECT CURRENT_USER()").await?;
        let (user, host) = account.rsplit_once('@').unwrap_or((&account, "%"));
        let lines: Vec<String> = session.all("SHOW GRANTS").await?;
        let grants = lines.iter().filter_map(|line| Grant::parse(line)).collect();
        Ok(Self { account: format!("{}@{}", quote_text(user), quote_text(host)), grants })
    }

    fn allow(&self, privilege: &str, on: On<'_>) -> bool {
        self.grants.iter().any(|grant| {
            let reaches = match (&grant.scope, on) {
                (Scope::Server, _) => true,
                (Scope::Databases(pattern), On::Database(name)) => pattern.is_match(name),
                (Scope::Databases(pattern), On::Table(name)) => pattern.is_match(&name.database),
                (Scope::Table(granted), On::Table(name)) => granted == name,
                _ => false,
            };
            reaches && grant.privileges.iter().any(|granted| granted == privilege || granted == "ALL PRIVILEGES")
        })
    }

    pub fn require(&self, privileges: &[&str], on: On<'_>) -> Result<()> {
        let missing: Vec<&str> = privileges.iter().copied().filter(|privilege| !self.allow(privilege, on)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (missing, account) = (missing.join(", "), printable(&self.account));
        let scope = match on {
            On::Server => "*".to_owned(),
            On::Database(name) => printable(&quote_name(name)),
            On::Table(name) => printable(&quote_name(&name.database)),
        };
        Err(Error::setup(format!("the account {account} lacks {missing} on {scope}.*"))
            .help(format!("GRANT {missing} ON {scope}.* TO {account};")))
    }
}

impl Grant {
    fn parse(line: &str) -> Option<Self> {
        let (_, [privileges, database, table]) = LINE.captures(line)?.extract();
        let unquote = |name: &str| name[1..name.len() - 1].replace("``", "`");
        let scope = match (database, table) {
            ("*", _) => Scope::Server,
            (_, "*") => Scope::Databases(like(&unquote(database))?),
            _ => Scope::Table(TableName::new(unquote(database), unquote(table))),
        };
        // MariaDB accepts the name on the right and prints the one on the left.
        let name = |privilege: &str| privilege.trim().replace("BINLOG MONITOR", "REPLICATION CLIENT");
        Some(Self { privileges: privileges.split(',').map(name).collect(), scope })
    }
}

/// A grant's database is a LIKE pattern.
fn like(pattern: &str) -> Option<Regex> {
    let mut expression = String::from("(?s)^");
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '%' => expression.push_str(".*"),
            '_' => expression.push('.'),
            '\\' => expression.push_str(&regex::escape(&chars.next().unwrap_or(c).to_string())),
            _ => expression.push_str(&regex::escape(&c.to_string())),
        }
    }
    Regex::new(&(expression + "$")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grants_reach_by_server_pattern_and_table() {
        let lines = [
            "GRANT REPLICATION SLAVE, BINLOG MONITOR ON *.* TO `u`@`%`",
            r"GRANT ALL PRIVILEGES ON `shop\_%`.* TO `u`@`%`",
            "GRANT SELECT, UPDATE (`a`, `b`) ON `d`.`t``x` TO `u`@`%`",
            "GRANT `role`@`%` TO `u`@`%`",
        ];
        let grants = Grants { account: "'u'@'%'".into(), grants: lines.into_iter().filter_map(Grant::parse).collect() };
        let table = TableName::new("d", "t`x");
        assert!(grants.allow("REPLICATION CLIENT", On::Server));
        assert!(grants.allow("TRIGGER", On::Table(&TableName::new("shop_1", "t"))));
        assert!(!grants.allow("TRIGGER", On::Database("shopx1")));
        let error = grants.require(&["SELECT", "UPDATE"], On::Table(&table)).unwrap_err();
        assert_eq!(error.help.unwrap(), "GRANT UPDATE ON `d`.* TO 'u'@'%';");
    }
}
