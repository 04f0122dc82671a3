//! MySQL and MariaDB as a target.

mod amendment;
mod claim;
mod define;
mod furnish;
mod inspect;
mod json;
mod lane;
mod ledger;
mod script;
mod sql;
mod statement;
mod store;
mod task;
mod writer;
mod zone;

pub use claim::Claim;
pub use furnish::Furnisher;
pub use inspect::Inspector;
pub use ledger::{Ledger, MISSING, pending_files};
pub use store::Store;

use crate::config::Endpoint;
use crate::error::Result;
use crate::mysql::Session;

/// Opens a session that takes no gap locks, so that writers of different rows do not wait for each other.
async fn open_session(endpoint: &Endpoint) -> Result<Session> {
    let mut session = Session::open(endpoint).await?;
    // A server that logs statements refuses to write at that level.
    if !session.one::<bool>("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'").await? {
        session.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED").await?;
    }
    // A wait for a table's lock would otherwise last a year, and show nowhere.
    session.run("SET lock_wait_timeout = 30, completion_type = 'NO_CHAIN', sql_auto_is_null = 0, sql_big_selects = 1 /*M!, max_statement_time = 0 */").await?;
    Ok(session)
}
