//! Chooses among a pipeline's source servers, and checks that one can be read.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use mysql_async::Row;

use super::cursor::{RESTART_ELSEWHERE, Reading, was_reset};
use crate::change::{BinlogFile, Collation, Gtids, Place, Position, ServerKind, TxnSet};
use crate::config::Endpoint;
use crate::error::{Class, Error, Result, printable};
use crate::mysql::grants::{Grants, On};
use crate::mysql::{Session, within_timeout};
use crate::schema::Mapping;

pub struct Source {
    pub endpoint: Endpoint,
    pub session: Session,
    pub reading: Reading,
    pub grants: Grants,
    /// The end of its binlog when that was last read.
    pub head: Position,
    read_only: bool,
    replicating: bool,
    only_logs: Vec<String>,
    never_logs: Vec<String>,
}

/// What a source must have for the pipeline to go on from it.
pub struct Applied<'a> {
    pub position: &'a Position,
    pub beyond: &'a TxnSet,
}

impl Source {
    /// Of the servers that answer and have all that is `applied`, takes a primary, and the one that has come furthest.
    pub async fn choose(endpoints: &[Endpoint], applied: Option<Applied<'_>>) -> Result<Self> {
        let attempt = async |endpoint| {
            let mut source = within_timeout(Self::connect(endpoint)).await?;
            if let Some(applied) = &applied {
                source.check_has(applied).await?;
            }
            Ok(source)
        };
        let (mut best, mut failure): (Option<Self>, Option<Error>) = (None, None);
        for (endpoint, outcome) in endpoints.iter().zip(join_all(endpoints.iter().map(attempt)).await) {
            match outcome {
                Ok(source) if best.as_ref().is_none_or(|best| source.is_better_than(best)) => best = Some(source),
                Ok(_) => {}
                // A server that answers and will not do says more than one that is down.
                Err::<_, Error>(error) if failure.as_ref().is_none_or(|known| known.class == Class::Transient) => {
                    failure = Some(error.about(format_args!("source {endpoint}")));
                }
                Err(_) => {}
            }
        }
        best.ok_or_else(|| failure.unwrap_or_else(|| Error::usage("the pipeline has no source")))
    }

    /// Returns once this server has stood still while a better one of the list has transactions that it lacks, as
    /// with a replica that has stopped, or an old primary that comes back after a failover.
    pub async fn left_behind(current: &Endpoint, endpoints: &[Endpoint]) {
        let mut stood_at = None;
        loop {
            tokio::time::sleep(Duration::from_secs(3)).await;
            let best = Self::choose(endpoints, None).await;
            let ours = Self::choose(std::slice::from_ref(current), None).await;
            let lacks = |(best, ours): &(Self, Self)| best.head.gtids.is_some() && !ours.head.covers(&best.head);
            let Some((best, ours)) = best.ok().zip(ours.ok()).filter(lacks) else {
                stood_at = None;
                continue;
            };
            if stood_at.as_ref() == Some(&ours.head.gtids) {
                return tracing::warn!("source {current} stands still, while {} has gone on", best.endpoint);
            }
            stood_at = Some(ours.head.gtids);
        }
    }

    /// A replica that is ahead of its primary has transactions of its own, which must not be taken for progress.
    fn is_better_than(&self, other: &Self) -> bool {
        let rank = |source: &Self| (!source.read_only, !source.replicating);
        let ahead = self.head.gtids.is_some() && self.head.covers(&other.head) && !other.head.covers(&self.head);
        rank(self) > rank(other) || (rank(self) == rank(other) && ahead)
    }

    pub fn blame(&self, error: Error) -> Error {
        error.about(format_args!("source {}", self.endpoint))
    }

    async fn connect(endpoint: &Endpoint) -> Result<Self> {
        let mut session = Session::open(endpoint).await?;
        let kind = session.kind;
        if kind.version < if kind.mariadb { 100_500 } else { 50_700 } {
            return Err(Error::setup("the server is too old").help("use MySQL 5.7 or MariaDB 10.5, or later"));
        }
        let identity = if kind.mariadb { "CAST(@@server_id AS CHAR)" } else { "@@server_uuid" };
        let sql = format!("SELECT @@log_bin, @@global.binlog_format, {identity}, @@read_only");
        let (logs, format, server, read_only): (bool, String, String, bool) = session.one(&sql).await?;
        if !logs {
            return Err(Error::setup("the binlog is switched off").help("start the server with `--log-bin`"));
        }
        if format != "ROW" {
            return Err(Error::setup(format!("binlog_format is {}, so changed rows are not logged", printable(&format)))
                .help("run `SET GLOBAL binlog_format = ROW`, set the same in the server's config, and reconnect the applications"));
        }
        let grants = Grants::read(&mut session).await?;
        grants.require(&["REPLICATION SLAVE", "REPLICATION CLIENT"], On::Server)?;
        let reading = Reading { server, kind, collations: Arc::new(collations(&mut session).await?) };
        let replicating = is_replicating(&mut session).await?.unwrap_or(read_only);
        let (only_logs, never_logs) = (Vec::new(), Vec::new());
        let mut source = Self {
            endpoint: endpoint.clone(),
            session,
            reading,
            grants,
            head: Position::default(),
            read_only,
            replicating,
            only_logs,
            never_logs,
        };
        source.read_head().await?;
        Ok(source)
    }

    pub async fn read_head(&mut self) -> Result<()> {
        let kind = self.reading.kind;
        let renamed = !kind.mariadb && kind.version >= 80_200;
        let status: Row =
            self.session.one(if renamed { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" }).await?;
        let text = |column: usize| status.get_opt::<String, _>(column).and_then(Result::ok).unwrap_or_default();
        let gtids = if kind.mariadb {
            Gtids::parse(&self.session.one::<String>("SELECT @@gtid_binlog_state").await?, true)
        } else {
            let mode: String = self.session.one("SELECT @@gtid_mode").await?;
            Gtids::parse(&text(4), false).filter(|_| mode == "ON")
        };
        let file = Arc::new(BinlogFile { server: self.reading.server.clone(), name: text(0), created: None });
        self.head = Position { place: Place { file, offset: text(1).parse().unwrap_or(0) }, gtids };
        let list = |text: String| text.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect();
        (self.only_logs, self.never_logs) = (list(text(2)), list(text(3)));
        Ok(())
    }

    async fn check_has(&mut self, applied: &Applied<'_>) -> Result<()> {
        let place = &applied.position.place;
        let same_server = place.file.server == self.reading.server;
        if same_server {
            self.created(&place.file).await?;
        }
        let Some(gtids) = &applied.position.gtids else {
            return match (same_server, self.head.place.is_before(place)) {
                (true, false) => Ok(()),
                (true, true) => Err(was_reset(format!("it ends at {}, before {place}", self.head.place))),
                (false, _) => {
                    Err(Error::setup("it is not the server that the pipeline has followed, and only GTIDs carry over")
                        .help(format!("point `source` at the earlier server, or {RESTART_ELSEWHERE}")))
                }
            };
        };
        let mut needed = gtids.frontier();
        needed.extend(applied.beyond);
        let mut lacking = self.head.outside(&needed);
        // A transaction is sent a moment before the source lists it as executed.
        for _ in 0..if same_server { 10 } else { 0 } {
            if !lacking.is_empty() {
                tokio::time::sleep(Duration::from_millis(100)).await;
                self.read_head().await?;
                lacking = self.head.outside(&needed);
            }
        }
        let lacks = format!("it lacks transactions that the target has already applied ({:.300})", lacking.to_string());
        match (lacking.is_empty(), same_server, self.read_only) {
            (true, ..) => Ok(()),
            (false, true, _) => Err(was_reset(lacks)),
            (false, false, true) => {
                Err(Error::transient(lacks).help("it is read-only, so it may be a replica that will catch up"))
            }
            (false, false, false) => {
                Err(Error::setup(lacks).help(format!("give it those transactions, or {RESTART_ELSEWHERE}")))
            }
        }
    }

    /// Refuses a server that would leave changes to mapped tables out of its binlog.
    pub async fn check_logs(&mut self, databases: impl Iterator<Item = &String>, mapping: &dyn Mapping) -> Result<()> {
        let unlogged = |name: &&String| {
            self.never_logs.contains(name) || !(self.only_logs.is_empty() || self.only_logs.contains(name))
        };
        if let Some(name) = databases.filter(|name| mapping.database(name).is_some()).find(unlogged) {
            return Err(Error::setup(format!("it leaves the database `{}` out of its binlog", printable(name)))
                .help("change the server's `binlog-do-db` or `binlog-ignore-db`"));
        }
        let word = replica_word(self.reading.kind);
        if self.replicating && !self.session.one::<bool>(&format!("SELECT @@log_{word}_updates")).await? {
            return Err(Error::setup("it is a replica that does not log the changes that it receives")
                .help(format!("start it with `--log-{word}-updates`")));
        }
        Ok(())
    }
}

fn replica_word(kind: ServerKind) -> &'static str {
    if kind.mariadb || kind.version < 80_026 { "slave" } else { "replica" }
}

/// `None` if the account may not ask, as on MariaDB, which has a privilege of its own for this.
async fn is_replicating(session: &mut Session) -> Result<Option<bool>> {
    let runs = |link: &Row| {
        let state = ["Replica_IO_Running", "Slave_IO_Running"]
            .into_iter()
            .find_map(|name| link.get_opt::<String, _>(name)?.ok());
        state.is_some_and(|state| state != "No")
    };
    match session.all::<Row>(&format!("SHOW {} STATUS", replica_word(session.kind))).await {
        Err(error) if error.class == Class::Setup => Ok(None),
        links => Ok(Some(links?.iter().any(runs))),
    }
}

async fn collations(session: &mut Session) -> Result<super::event::Collations> {
    let sql = if session.kind.mariadb && session.kind.version >= 101_000 {
        "SELECT ID, FULL_COLLATION_NAME, CHARACTER_SET_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
    } else {
        "SELECT ID, COLLATION_NAME, CHARACTER_SET_NAME FROM information_schema.COLLATIONS"
    };
    let entry = |(id, name, charset): (u16, String, String)| {
        (id, Collation { name, charset: if charset == "utf8" { "utf8mb3".to_owned() } else { charset } })
    };
    Ok(session.all(sql).await?.into_iter().map(entry).collect())
}
