//! The owner's side of the fence.

use std::sync::Arc;

use super::lane::Lane;
use super::ledger::Ledger;
use super::store::{Name, blob, store_revisions};
use super::{Furnisher, define, open_session};
use crate::change::{Ddl, Note};
use crate::config::Endpoint;
use crate::error::{Error, Result};
use crate::metrics::Gauge;
use crate::mysql::{Session, within_timeout};
use crate::schema::Revision;
use crate::state::Checkpoint;
use crate::target::Target;

const CONTROL_SLOT: usize = 0;
pub(super) const DDL_SLOT: usize = 1;
/// Each lane has two slots from here on: its own, and one for tables without transactions.
pub(super) const FIRST_LANE_SLOT: usize = 2;
pub(super) const FILES_SLOT: usize = FIRST_LANE_SLOT + 2 * 64;
pub(super) const FIRST_BUILDER_SLOT: usize = FILES_SLOT + 1;
pub(super) const SLOTS: usize = FIRST_BUILDER_SLOT + Furnisher::BUILDERS;

pub struct Claim {
    fence: Arc<Fence>,
    control: Session,
}

pub(super) struct Fence {
    endpoint: Endpoint,
    pub name: Name,
    pub epoch: u64,
    /// A backup restored under a running daemon has the same epoch, but fewer saves.
    saves: Gauge,
}

pub(super) fn fenced() -> Error {
    Error::transient("the pipeline's state was changed by another daemon, a command or a restore")
}

impl Fence {
    /// True of the owner row for as long as the claim holds.
    pub fn condition(&self) -> String {
        format!("pipeline = {} AND epoch = {} AND saves = {}", self.name.literal, self.epoch, self.saves.get())
    }

    /// Opens a connection that the next owner can find and end.
    pub async fn connect(&self, slot: usize) -> Result<Session> {
        let mut session = open_session(&self.endpoint).await?;
        session.run("USE lontra").await?;
        let held: bool =
            session.one(&format!("SELECT GET_LOCK({}, 10) <=> 1", self.name.slot(self.epoch, slot))).await?;
        if held { Ok(session) } else { Err(fenced()) }
    }

    pub async fn check(&self, session: &mut Session) -> Result<()> {
        let sql = format!("SELECT COUNT(*) FROM lontra.owner WHERE {}", self.condition());
        if within_timeout(session.one(&sql)).await.map_err(state_error)? { Ok(()) } else { Err(fenced()) }
    }
}

/// The state's tables are missing for a moment while a backup is restored, and that is no fault of a row's.
pub(super) fn state_error(mut error: Error) -> Error {
    if error.class == crate::error::Class::Data {
        error.class = crate::error::Class::Transient;
    }
    error
}

impl Claim {
    pub(super) async fn open(endpoint: &Endpoint, name: Name, epoch: u64) -> Result<Self> {
        let fence = Arc::new(Fence { endpoint: endpoint.clone(), name, epoch, saves: Gauge::default() });
        Ok(Self { control: fence.connect(CONTROL_SLOT).await?, fence })
    }

    pub fn epoch(&self) -> u64 {
        self.fence.epoch
    }

    pub async fn ledger(&self, deletes: bool) -> Result<Ledger> {
        Ledger::open(self.fence.clone(), deletes).await
    }

    pub fn furnisher(&self) -> Furnisher {
        Furnisher(self.fence.clone())
    }

    async fn try_save(&mut self, checkpoint: &Checkpoint, revisions: &[Revision], notes: &[Note]) -> Result<()> {
        let (fence, control) = (&self.fence, &mut self.control);
        control.run("START TRANSACTION").await?;
        control
            .run(&format!(
                "UPDATE lontra.owner SET saves = saves + 1, checkpoint = {} WHERE {}",
                blob(checkpoint),
                fence.condition()
            ))
            .await?;
        if control.conn.affected_rows() != 1 {
            return control.run("ROLLBACK").await.and(Err(fenced()));
        }
        store_revisions(control, &fence.name, revisions).await?;
        for note in notes {
            control.run(&fence.name.store(note)).await?;
        }
        control.run(&fence.name.delete_from("applied")).await?;
        control.run("COMMIT").await?;
        fence.saves.add(1);
        Ok(())
    }
}

impl Target for Claim {
    type Connection = Lane;

    async fn connect(&self, lane: usize) -> Result<Lane> {
        Lane::open(self.fence.clone(), lane).await.map_err(state_error)
    }

    async fn save(&mut self, checkpoint: &Checkpoint, revisions: &[Revision], notes: &[Note]) -> Result<()> {
        self.try_save(checkpoint, revisions, notes).await.map_err(state_error)
    }

    async fn check_claim(&mut self) -> Result<()> {
        self.fence.check(&mut self.control).await
    }

    async fn fingerprint(&mut self, ddl: &Ddl) -> Result<String> {
        define::fingerprint(&mut self.control, ddl).await
    }

    async fn define(&mut self, ddl: &Ddl) -> Result<()> {
        // A connection of its own, so that the source's settings reach nothing else.
        let mut session = self.fence.connect(DDL_SLOT).await?;
        self.fence.check(&mut session).await?;
        define::run(&mut session, ddl).await
    }
}
