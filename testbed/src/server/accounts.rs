//! Accounts with the least grants that Lontra documents, and no others.

use anyhow::Result;

use super::{Flavor, Server};

#[derive(Clone, Debug)]
pub struct Account {
    pub user: String,
    pub password: String,
    pub port: u16,
}

impl Account {
    pub fn url(&self) -> String {
        format!("mysql://{}:{}@127.0.0.1:{}", self.user, self.password, self.port)
    }
}

impl Server {
    /// The account for a pipeline that reads `database`.
    pub fn reader(&self, database: &str) -> Result<Account> {
        let grants = ["REPLICATION SLAVE, REPLICATION CLIENT ON *.*".into(), format!("SELECT ON `{database}`.*")];
        self.account(&format!("{database}_reader"), &grants)
    }

    /// The account for a pipeline that writes `database`.
    pub fn writer(&self, database: &str) -> Result<Account> {
        let mut grants = vec![
            "SELECT, INSERT, UPDATE, DELETE, CREATE ON `lontra`.*".into(),
            format!("SELECT, INSERT, UPDATE, DELETE, TRIGGER ON `{database}`.*"),
            format!("CREATE, ALTER, DROP, INDEX, REFERENCES ON `{database}`.*"),
        ];
        if !matches!(self.flavor(), Flavor::MySql57 | Flavor::MariaDb) {
            grants.push("SESSION_VARIABLES_ADMIN ON *.*".into());
        }
        self.account(&format!("{database}_writer"), &grants)
    }

    /// Creates an account if it is missing, and leaves no trace of it in the binlog.
    pub fn account(&self, user: &str, grants: &[String]) -> Result<Account> {
        let password = format!("{user}-password");
        let mut connection = self.connect()?;
        connection.run(&format!("SET sql_log_bin = 0; CREATE USER IF NOT EXISTS {user} IDENTIFIED BY '{password}'"))?;
        for grant in grants {
            connection.run(&format!("GRANT {grant} TO {user}"))?;
        }
        Ok(Account { user: user.into(), password, port: self.port })
    }
}
