//! What the source and the target side share: connecting to a MySQL or MariaDB server, and asking about it.

pub mod catalog;
mod errors;
pub mod grants;
mod labels;
mod quote;
pub mod tls;

use std::time::Duration;

use mysql_async::prelude::{FromRow, Queryable};
use mysql_async::{Conn, DriverError, OptsBuilder, Row};
use secrecy::ExposeSecret;

pub use errors::{classify, server_error};
pub use quote::{quote_name, quote_table, quote_text};

use crate::change::ServerKind;
use crate::config::{Endpoint, SslMode};
use crate::error::{Error, Result};

/// A server that takes longer than this over a handshake or a heartbeat is taken for dead.
pub const LINK_TIMEOUT: Duration = Duration::from_secs(15);
/// The protocol's own limit.
pub const MAX_PACKET: usize = 1 << 30;

/// A connection whose session is the same whatever the server's defaults are.
pub struct Session {
    pub conn: Conn,
    pub kind: ServerKind,
}

impl Session {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        within_timeout(async {
            let mut conn = connect(endpoint).await?;
            // A server reads generated columns and CHECKs in the session's mode, so that must be the plain one.
            // The time-outs are the longest allowed: a connection may sit idle, or wait on a slow peer, for long.
            let setup = "SET NAMES utf8mb4, sql_mode = '', time_zone = '+00:00', autocommit = 1, \
                         sql_quote_show_create = 1, sql_safe_updates = 0, sql_select_limit = 18446744073709551615, \
                         wait_timeout = 2147483";
            conn.query_drop(setup).await.map_err(classify)?;
            let (major, minor, patch) = conn.server_version();
            let version = u32::from(major) * 10_000 + u32::from(minor) * 100 + u32::from(patch);
            let mut session = Self { conn, kind: ServerKind { mariadb: false, version, lower_case_names: false } };
            let (name, lower_case): (String, u8) = session.one("SELECT @@version, @@lower_case_table_names").await?;
            (session.kind.mariadb, session.kind.lower_case_names) = (name.contains("MariaDB"), lower_case == 1);
            Ok(session)
        })
        .await
    }

    pub async fn run(&mut self, sql: &str) -> Result<()> {
        self.conn.query_drop(sql).await.map_err(classify)
    }

    pub async fn all<T: FromRow + Send + 'static>(&mut self, sql: &str) -> Result<Vec<T>> {
        let rows: Vec<Row> = self.conn.query(sql).await.map_err(classify)?;
        rows.into_iter().map(T::from_row_opt).collect::<Result<_, _>>().map_err(|_| unexpected_answer(sql))
    }

    pub async fn one<T: FromRow + Send + 'static>(&mut self, sql: &str) -> Result<T> {
        self.all(sql).await?.pop().ok_or_else(|| unexpected_answer(sql))
    }

    /// The offsets from UTC, in seconds, of the server's own time zone at each of `times` since the Unix epoch.
    pub async fn system_offsets(&mut self, times: &[u64]) -> Result<Vec<i64>> {
        let offset = |time| {
            format!(
                "SELECT TIMESTAMPDIFF(SECOND, FROM_UNIXTIME({time}), CONVERT_TZ(FROM_UNIXTIME({time}), '+00:00', 'SYSTEM'))"
            )
        };
        self.all(&times.iter().map(offset).collect::<Vec<_>>().join(" UNION ALL ")).await
    }
}

fn unexpected_answer(sql: &str) -> Error {
    Error::setup(format!("the server gave an unexpected answer to `{sql:.60}`"))
        .help("connect to the MySQL or MariaDB server itself, not to a proxy in front of it")
}

pub async fn within_timeout<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(LINK_TIMEOUT, work).await.unwrap_or_else(|_| {
        Err(Error::transient(format!("no answer for {} seconds", LINK_TIMEOUT.as_secs())).help(errors::CHECK_ADDRESS))
    })
}

async fn connect(endpoint: &Endpoint) -> Result<Conn> {
    let plain = OptsBuilder::default()
        .ip_or_hostname(&endpoint.host)
        .tcp_port(endpoint.port)
        .user(Some(&endpoint.user))
        .pass(Some(endpoint.password.expose_secret()))
        // Otherwise the driver may move to the socket of another server on this machine.
        .prefer_socket(false)
        .max_allowed_packet(Some(MAX_PACKET))
        .wait_timeout(Some(0))
        .client_found_rows(true)
        .tcp_keepalive(Some(LINK_TIMEOUT));
    match Conn::new(plain.clone().ssl_opts(tls::driver_options(endpoint)?)).await {
        Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer))
            if matches!(endpoint.ssl_mode, SslMode::Preferred) =>
        {
            Conn::new(plain).await
        }
        attempt => attempt,
    }
    .map_err(classify)
}

/// Mid-January and mid-July of 2005, 2015 and 2025. Two zones with the same offsets at all six are taken for one.
pub const ZONE_SAMPLES: [u64; 6] =
    [1_105_790_400, 1_121_428_800, 1_421_323_200, 1_436_961_600, 1_736_942_400, 1_752_580_800];
