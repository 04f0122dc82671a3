//! Sends many statements in each round trip, and says which one failed.

use mysql_async::prelude::Queryable;

use crate::error::Result;
use crate::mysql::{Session, classify};

/// What a statement is for, which decides what its failure means.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It sets the session, or writes the pipeline's state.
    Control,
    /// It writes the lane's record, if the claim holds.
    Record,
    Rows,
    /// An upsert of rows that an insert found in its way.
    Overwrite,
    /// It fails if the statement before it found too few rows.
    Count,
    /// It fails if a lax session changed a value.
    ReadBack,
    /// It fails if the generated columns came out otherwise than on the source.
    Zone,
}

pub struct Statement {
    pub sql: Vec<u8>,
    pub purpose: Purpose,
}

#[derive(Default)]
pub struct Replies {
    /// The statements that succeeded. The rest did not run, or in the first one's case failed.
    pub done: usize,
    pub error: Option<mysql_async::ServerError>,
    /// The rows that the last successful statement matched.
    pub matched: u64,
    pub overwritten: u64,
}

/// Runs the statements in order, in packets of about `packet_size` bytes, up to the first that fails.
pub async fn run(session: &mut Session, statements: &[Statement], packet_size: usize) -> Result<Replies> {
    let mut replies = Replies::default();
    while replies.done < statements.len() {
        let mut packet = Vec::new();
        for statement in &statements[replies.done..] {
            if !packet.is_empty() && packet.len() + statement.sql.len() > packet_size {
                break;
            }
            packet.extend_from_slice(&statement.sql);
            packet.push(b';');
        }
        packet.pop();
        match exchange(session, packet, statements, &mut replies).await {
            Err(mysql_async::Error::Server(error)) => return Ok(Replies { error: Some(error), ..replies }),
            outcome => outcome.map_err(classify)?,
        }
    }
    Ok(replies)
}

async fn exchange(
    session: &mut Session,
    packet: Vec<u8>,
    statements: &[Statement],
    replies: &mut Replies,
) -> mysql_async::Result<()> {
    let mut results = session.conn.query_iter(packet).await?;
    loop {
        let (matched, last) = (results.affected_rows(), results.is_empty());
        let overwrites = statements.get(replies.done).is_some_and(|statement| statement.purpose == Purpose::Overwrite);
        let overwritten = if overwrites { duplicates(&results.info()) } else { 0 };
        // The driver reports a statement's error only on moving past it.
        results.next().await?;
        (replies.done, replies.matched) = (replies.done + 1, matched);
        replies.overwritten += overwritten;
        if last {
            return Ok(());
        }
    }
}

/// Reads `Records: 3  Duplicates: 1  Warnings: 0`, which a statement of one row does not give.
fn duplicates(info: &str) -> u64 {
    info.split_whitespace().filter_map(|word| word.parse().ok()).nth(1).unwrap_or(0).max(1)
}
