//! A pipeline's state in the database `lontra`, and the lease that says which daemon runs it.
//!
//! The lease only keeps daemons from taking turns. Safety comes from the epoch: every write is conditional on
//! it, and every takeover raises it.

use std::time::Duration;

use mysql_async::prelude::Queryable;
use sha2::{Digest, Sha256};

use super::claim::{Claim, SLOTS};
use super::open_session;
use crate::change::Note;
use crate::config::Endpoint;
use crate::error::{Error, Result};
use crate::mysql::{Session, classify, quote_text, within_timeout};
use crate::schema::Revision;
use crate::state::{self, Checkpoint, FORMAT, Status, Stored};

/// The server ends a lease that has been silent for this many seconds.
const LEASE_SECONDS: u32 = 10;

const TABLES: [&str; 5] = [
    "status (pipeline VARBINARY(64) PRIMARY KEY, status LONGBLOB NOT NULL)",
    "applied (pipeline VARBINARY(64), epoch BIGINT UNSIGNED, sequence BIGINT UNSIGNED, txns LONGBLOB NOT NULL, \
     PRIMARY KEY (pipeline, epoch, sequence))",
    "definitions (pipeline VARBINARY(64), db VARBINARY(256), tbl VARBINARY(256), revision LONGBLOB NOT NULL, \
     PRIMARY KEY (pipeline, db, tbl))",
    "unsure (pipeline VARBINARY(64), lane INT, tbl VARBINARY(600), PRIMARY KEY (pipeline, lane, tbl))",
    // Last, because the others are taken to exist once this one does.
    "owner (pipeline VARBINARY(64) PRIMARY KEY, format INT UNSIGNED NOT NULL, epoch BIGINT UNSIGNED NOT NULL, \
     saves BIGINT UNSIGNED NOT NULL, checkpoint LONGBLOB NOT NULL)",
];

/// It came after the others, so a state may lack it.
const JOBS: &str =
    "jobs (pipeline VARBINARY(64), id BIGINT UNSIGNED, job LONGBLOB NOT NULL, PRIMARY KEY (pipeline, id))";

/// A pipeline's name, as statements use it.
#[derive(Clone)]
pub(super) struct Name {
    pub literal: String,
    lock: String,
}

impl Name {
    fn lease(&self) -> String {
        format!("'{}'", self.lock)
    }

    /// The lock by which one of an owner's connections can be found.
    pub fn slot(&self, epoch: u64, slot: usize) -> String {
        format!("'{}:{epoch}:{slot}'", self.lock)
    }

    pub fn store(&self, note: &Note) -> String {
        match &note.body {
            Some(body) => format!(
                "INSERT INTO lontra.jobs VALUES ({}, {}, X'{}') ON DUPLICATE KEY UPDATE job = VALUES(job)",
                self.literal,
                note.id,
                hex::encode(body)
            ),
            None => format!("{} AND id = {}", self.delete_from("jobs"), note.id),
        }
    }

    pub fn delete_from(&self, table: &str) -> String {
        // A scan would wait for the open transactions of other pipelines.
        format!("DELETE lontra.{table} FROM lontra.{table} FORCE INDEX (PRIMARY) WHERE pipeline = {}", self.literal)
    }
}

pub(super) fn blob(value: &impl serde::Serialize) -> String {
    format!("X'{}'", hex::encode(state::encode(value)))
}

pub(super) async fn store_revisions(session: &mut Session, name: &Name, revisions: &[Revision]) -> Result<()> {
    let statement = |revision: &Revision| {
        let (database, table, exists) = match revision {
            Revision::Table(name, table) => (&name.database, name.table.clone(), table.is_some()),
            Revision::Database(name, defaults) => (name, String::new(), defaults.is_some()),
            // No table's name ends in a space.
            Revision::Debts(name, debts) => (&name.database, format!("{} ", name.table), !debts.is_empty()),
        };
        let (database, table) = (quote_text(database), quote_text(&table));
        if exists {
            format!(
                "REPLACE INTO lontra.definitions VALUES ({}, {database}, {table}, {})",
                name.literal,
                blob(revision)
            )
        } else {
            format!("{} AND db = {database} AND tbl = {table}", name.delete_from("definitions"))
        }
    };
    for revision in revisions {
        session.run(&statement(revision)).await?;
    }
    Ok(())
}

pub struct Store {
    pub(super) session: Session,
    endpoint: Endpoint,
    pub(super) name: Name,
}

struct Owner {
    epoch: u64,
    checkpoint: Vec<u8>,
}

impl Store {
    pub async fn open(endpoint: &Endpoint, pipeline: &str) -> Result<Self> {
        let name = Name {
            literal: quote_text(pipeline),
            lock: format!("lontra:{}", hex::encode(&Sha256::digest(pipeline)[..12])),
        };
        Ok(Self { session: open_session(endpoint).await?, endpoint: endpoint.clone(), name })
    }

    /// Waits up to a second for the lease, which lasts as long as this store is kept alive.
    pub async fn try_lease(&mut self) -> Result<bool> {
        self.session.run(&format!("SET wait_timeout = {LEASE_SECONDS}")).await?;
        let sql = format!("SELECT GET_LOCK({}, 1) <=> 1", self.name.lease());
        within_timeout(self.session.one(&sql)).await
    }

    pub async fn is_leased(&mut self) -> Result<bool> {
        self.session.one(&format!("SELECT IS_USED_LOCK({}) IS NOT NULL", self.name.lease())).await
    }

    /// Renews the lease, and says whether anybody has claimed the pipeline since `epoch`.
    pub async fn keep_alive(&mut self, epoch: u64) -> Result<bool> {
        Ok(within_timeout(self.owner("")).await?.is_none_or(|owner| owner.epoch != epoch))
    }

    pub async fn publish(&mut self, status: &Status) -> Result<()> {
        let sql = format!("REPLACE INTO lontra.status VALUES ({}, {})", self.name.literal, blob(status));
        within_timeout(self.session.run(&sql)).await
    }

    /// Call it only on a pipeline that has a checkpoint.
    pub async fn status(&mut self) -> Result<Status> {
        Ok(self
            .column("status", "status")
            .await?
            .first()
            .map(|bytes| state::decode(bytes))
            .transpose()?
            .unwrap_or_default())
    }

    async fn column(&mut self, column: &str, table: &str) -> Result<Vec<Vec<u8>>> {
        self.session.all(&format!("SELECT {column} FROM lontra.{table} WHERE pipeline = {}", self.name.literal)).await
    }

    async fn owner(&mut self, locking: &str) -> Result<Option<Owner>> {
        let sql = format!(
            "SELECT format, epoch, checkpoint FROM lontra.owner WHERE pipeline = {} {locking}",
            self.name.literal
        );
        match self
            .session
            .conn
            .query_first(sql)
            .await
            .map(|row| row.map(mysql_async::from_row_opt::<(u32, u64, Vec<u8>)>))
        {
            Ok(Some(Ok((FORMAT, epoch, checkpoint)))) => Ok(Some(Owner { epoch, checkpoint })),
            Ok(Some(_)) => {
                Err(Error::setup("the pipeline's state was written by a later version of Lontra")
                    .help("run that version"))
            }
            Ok(None) => Ok(None),
            Err(mysql_async::Error::Server(error)) if matches!(error.code, 1049 | 1146) => Ok(None),
            Err(error) => Err(classify(error)),
        }
    }

    pub async fn exists(&mut self) -> Result<bool> {
        Ok(self.owner("").await?.is_some())
    }

    /// Reads the state without changing it.
    pub async fn read(&mut self) -> Result<Option<Stored>> {
        self.session.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY").await?;
        let stored = match self.owner("").await? {
            Some(owner) => Some(self.recover(&owner).await?),
            None => None,
        };
        self.session.run("COMMIT").await.map(|()| stored)
    }

    async fn recover(&mut self, owner: &Owner) -> Result<Stored> {
        let mut checkpoint: Checkpoint = state::decode(&owner.checkpoint)?;
        for record in self.column("txns", "applied").await? {
            checkpoint.add_record(&record)?;
        }
        let definitions = self
            .column("revision", "definitions")
            .await?
            .iter()
            .map(|bytes| state::decode(bytes))
            .collect::<Result<_>>()?;
        let unsure = self
            .column("DISTINCT tbl", "unsure")
            .await?
            .iter()
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect();
        let notes = if self.has_table("jobs").await? { self.column("job", "jobs").await? } else { Vec::new() };
        Ok(Stored { checkpoint, definitions, unsure, notes, refreshed: Vec::new() })
    }

    async fn has_table(&mut self, table: &str) -> Result<bool> {
        let sql = "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'lontra' AND TABLE_NAME =";
        self.session.one(&format!("{sql} '{table}'")).await
    }

    /// Stores `first` unless the pipeline already has a state.
    pub async fn initialise(&mut self, first: &Stored) -> Result<()> {
        self.write_afresh(first, false).await
    }

    /// Replaces the whole state.
    pub async fn reset(&mut self, state: &Stored) -> Result<()> {
        self.write_afresh(state, true).await
    }

    async fn write_afresh(&mut self, state: &Stored, replace: bool) -> Result<()> {
        if !self.has_table("owner").await? {
            self.session.run("CREATE DATABASE IF NOT EXISTS lontra").await?;
            for table in TABLES {
                self.session.run(&format!("CREATE TABLE IF NOT EXISTS lontra.{table} ENGINE = InnoDB")).await?;
            }
        }
        if !replace && self.exists().await? {
            return Ok(());
        }
        let earlier = self.lock_owner().await?.map_or(0, |owner| owner.epoch);
        for table in ["definitions", "unsure", "status"] {
            self.session.run(&self.name.delete_from(table)).await?;
        }
        store_revisions(&mut self.session, &self.name, &state.definitions).await?;
        self.raise_epoch(earlier, &state.checkpoint).await?;
        Ok(())
    }

    /// Makes this daemon the owner.
    pub async fn claim(&mut self) -> Result<(Claim, Stored)> {
        let (earlier, mut stored) = self.seize().await?;
        stored.refreshed = std::mem::take(&mut stored.checkpoint.refreshed);
        let epoch = self.raise_epoch(earlier, &stored.checkpoint).await?;
        Ok((Claim::open(&self.endpoint, self.name.clone(), epoch).await?, stored))
    }

    /// An amendment of the checkpoint alone.
    pub async fn amend(&mut self, change: impl FnOnce(&mut Checkpoint)) -> Result<()> {
        let mut amendment = self.begin_amendment().await?;
        change(&mut amendment.stored.checkpoint);
        amendment.commit(&[]).await
    }

    /// Gives the epoch and the state, in a transaction that [`Self::raise_epoch`] ends.
    pub(super) async fn seize(&mut self) -> Result<(u64, Stored)> {
        if !self.has_table("jobs").await? && self.exists().await? {
            self.session.run(&format!("CREATE TABLE IF NOT EXISTS lontra.{JOBS} ENGINE = InnoDB")).await?;
        }
        let owner = self.lock_owner().await?.ok_or_else(|| {
            Error::transient("the pipeline's state has gone from the database `lontra`")
                .help("restore it along with the tables; or run `lontra reset PIPELINE --to now` and then `lontra verify --repair`")
        })?;
        Ok((owner.epoch, self.recover(&owner).await?))
    }

    /// Begins a transaction that no lane runs beside: each holds a shared lock on the row until it commits.
    async fn lock_owner(&mut self) -> Result<Option<Owner>> {
        if let Some(owner) = self.owner("").await? {
            self.end_connections(owner.epoch).await?;
        }
        self.session.run("START TRANSACTION").await?;
        self.owner("FOR UPDATE").await
    }

    pub(super) async fn raise_epoch(&mut self, earlier: u64, checkpoint: &Checkpoint) -> Result<u64> {
        let (name, epoch) = (&self.name, earlier + 1);
        let owner =
            format!("REPLACE INTO lontra.owner VALUES ({}, {FORMAT}, {epoch}, 0, {})", name.literal, blob(checkpoint));
        self.session.run(&owner).await?;
        self.session.run(&name.delete_from("applied")).await?;
        self.session.run("COMMIT").await?;
        // A connection may have slipped in after the first sweep, and DDL holds no lock on the row.
        self.end_connections(earlier).await.map(|()| epoch)
    }

    /// Returns once no connection of that epoch's owner is left, so that none of its DDL can still be running.
    async fn end_connections(&mut self, epoch: u64) -> Result<()> {
        let holders: Vec<String> =
            (0..SLOTS).map(|slot| format!("IS_USED_LOCK({})", self.name.slot(epoch, slot))).collect();
        let sql = format!("SELECT CONCAT_WS(' ', {})", holders.join(", "));
        loop {
            let ids: String = self.session.one(&sql).await?;
            if ids.is_empty() {
                return Ok(());
            }
            for id in ids.split(' ').filter_map(|id| id.parse::<u64>().ok()) {
                match self.session.conn.query_drop(format!("KILL {id}")).await {
                    Err(mysql_async::Error::Server(error)) if error.code == 1094 => {}
                    Err(mysql_async::Error::Server(error)) if error.code == 1095 => {
                        return Err(Error::setup(
                            "the pipeline's last owner is still connected, under another account",
                        )
                        .help(format!(
                            "run `KILL {id}` on the target, and give every daemon of a pipeline the same account"
                        )));
                    }
                    outcome => outcome.map_err(classify)?,
                }
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}
