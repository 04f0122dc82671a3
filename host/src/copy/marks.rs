//! Two places in the binlog that a snapshot lies between.
//!
//! A commit is written to the binlog, then shown to readers, then added to `gtid_executed`. So the GTIDs read before
//! a snapshot are all in it, and nothing past the binlog's end read after it is. Neither would do for the other.

use std::sync::Arc;
use std::time::Duration;

use crate::capture::Source;
use crate::change::{BinlogFile, Gtids, Place, Position, Txn};
use crate::error::Result;

const PAUSE: Duration = Duration::from_millis(2);

/// Every snapshot begun after it was taken shows all that it contains.
#[derive(Clone, Debug)]
pub struct Low(pub Position);

/// No snapshot begun before it was taken shows anything that it lacks.
#[derive(Clone, Debug)]
pub struct High(pub Position);

impl Low {
    /// Waits until the source shows all that the stream has `seen`, which a source sends before it commits it.
    pub async fn take(source: &mut Source, seen: &Position) -> Result<Self> {
        loop {
            let low = match &seen.gtids {
                _ if source.reading.kind.mariadb => Position { place: last_commit(source).await?, gtids: None },
                Some(_) => {
                    let executed: String = source.session.one("SELECT @@global.gtid_executed").await?;
                    Position { place: Place::default(), gtids: Gtids::parse(&executed, false) }
                }
                None => Position { place: wait_out_commits(source).await?, gtids: None },
            };
            // After a failover, the stream's place may still be one on the earlier server.
            if low.covers(seen) || (low.gtids.is_none() && low.place.file.server != seen.place.file.server) {
                return Ok(Self(low));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub fn contains(&self, txn: &Txn) -> bool {
        if self.0.gtids.is_some() { self.0.contains(&txn.id) } else { txn.place.is_before(&self.0.place) }
    }
}

impl High {
    pub async fn take(source: &mut Source) -> Result<Self> {
        source.read_head().await?;
        let mut high = source.head.clone();
        // While no commit is under way, the GTIDs say as much as the place. After a failover they are all that a
        // stream with nothing to read knows of where it is.
        if high.gtids.is_some() && !source.reading.kind.mariadb {
            let sql = "SELECT @@global.gtid_owned, @@global.gtid_executed";
            let (owned, executed): (String, String) = source.session.one(sql).await?;
            high.gtids = Gtids::parse(&executed, false).filter(|_| owned.is_empty());
        }
        Ok(Self(high))
    }

    pub fn contains(&self, txn: &Txn) -> bool {
        txn.place.is_before(&self.0.place)
    }

    pub fn is_reached(&self, stream: &Position) -> bool {
        let by_place = stream.place.file.server == self.0.place.file.server && !stream.place.is_before(&self.0.place);
        by_place || (self.0.gtids.is_some() && stream.gtids.is_some() && stream.covers(&self.0))
    }
}

/// MariaDB tells how far its commits have come.
async fn last_commit(source: &mut Source) -> Result<Place> {
    let mut status: Vec<(String, String)> = source.session.all("SHOW STATUS LIKE 'Binlog_snapshot_%'").await?;
    status.sort();
    let mut values = status.into_iter().map(|(_, value)| value);
    let file =
        BinlogFile { server: source.reading.server.clone(), name: values.next().unwrap_or_default(), created: None };
    Ok(Place { file: Arc::new(file), offset: values.next().and_then(|offset| offset.parse().ok()).unwrap_or(0) })
}

/// The binlog's end, once the commits that were under way there are done. Any account may count those.
///
/// On a busy source the count never falls to zero. But commits finish in the binlog's order, so those under way are
/// its last ones, and it is enough that as many have followed.
async fn wait_out_commits(source: &mut Source) -> Result<Place> {
    source.read_head().await?;
    let place = source.head.place.clone();
    for attempt in 0.. {
        let followers = if attempt < 2 { 0 } else { source.transactions_after(&place).await? };
        let sql = "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'";
        let (_, anonymous): (String, usize) = source.session.one(sql).await?;
        let (named, in_order): (String, bool) =
            source.session.one("SELECT @@global.gtid_owned, @@binlog_order_commits").await?;
        if anonymous + named.matches('#').count() <= if in_order { followers } else { 0 } {
            break;
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(place)
}
