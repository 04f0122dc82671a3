use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    MySql57,
    MySql80,
    MySql84,
    MySql96,
    MariaDb,
}

impl fmt::Display for Flavor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MySql57 => "mysql-5.7",
            Self::MySql80 => "mysql-8.0",
            Self::MySql84 => "mysql-8.4",
            Self::MySql96 => "mysql-9.6",
            Self::MariaDb => "mariadb-10.11",
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Tls {
    /// What the server does when left alone: MySQL signs a certificate for itself.
    Stock,
    Off,
    /// Insists on TLS, with a certificate from a new authority for this name, such as `IP:127.0.0.1`.
    SignedFor(&'static str),
}

#[derive(Clone, Debug)]
pub struct Options {
    pub flavor: Flavor,
    /// MariaDB has GTIDs whatever this says.
    pub gtids: bool,
    pub time_zone: &'static str,
    pub tls: Tls,
    /// Syncs every commit to disk, as a stock server does. Without it, commits survive `kill -9` but not a power cut.
    pub durable: bool,
    /// These come last, so they win.
    pub args: Vec<String>,
    /// A backup to start from, under a new server UUID, in place of an empty server.
    pub data: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            flavor: Flavor::MySql84,
            gtids: true,
            time_zone: "+00:00",
            tls: Tls::Stock,
            durable: false,
            args: Vec::new(),
            data: None,
        }
    }
}

impl Options {
    #[must_use]
    pub fn arg(mut self, arg: &str) -> Self {
        self.args.push(arg.into());
        self
    }

    pub(super) fn server_args(&self) -> Vec<String> {
        let mut args = vec!["--bind-address=127.0.0.1", "--skip-name-resolve", "--log-bin=binlog", "--relay-log=relay"];
        args.extend(["--max-connections=500", "--character-set-server=utf8mb4"]);
        args.extend(match self.flavor {
            // The defaults of MySQL 8, which these two lack.
            Flavor::MySql57 | Flavor::MariaDb => {
                &["--binlog-format=ROW", "--max-allowed-packet=64M", "--explicit-defaults-for-timestamp=ON"][..]
            }
            _ => &["--loose-mysqlx=OFF", "--collation-server=utf8mb4_0900_ai_ci"],
        });
        if self.flavor != Flavor::MariaDb {
            args.extend(match self.gtids {
                true => ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"],
                false => ["--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"],
            });
        }
        if !self.durable {
            args.extend(["--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0", "--innodb-flush-method=nosync"]);
        }
        args.extend(match self.tls {
            Tls::Stock => &[][..],
            Tls::Off => &["--tls-version="],
            Tls::SignedFor(_) => &["--ssl-cert=../cert.pem", "--ssl-key=../key.pem", "--require-secure-transport=ON"],
        });
        let zone = format!("--default-time-zone={}", self.time_zone);
        args.into_iter().map(String::from).chain([zone]).chain(self.args.iter().cloned()).collect()
    }
}
