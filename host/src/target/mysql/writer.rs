//! Sends a queue of writes down one session.
//!
//! Statements are sent in bulk on the assumption that the target is as the source was. Each that can silently
//! miss is followed by one that then fails, so nothing runs past a surprise and even the COMMIT can travel in
//! the same packet.

use std::collections::VecDeque;

use super::claim::{Fence, fenced, state_error};
use super::script::{self, Purpose, Statement};
use super::statement::Limits;
use super::task::{Task, UNDO, USUAL};
use super::zone::Zone;
use crate::error::Result;
use crate::mysql::{Session, server_error};
use crate::target::Applied;

const PACKET_SIZE: usize = 1 << 20;
const MOST_STATEMENTS: usize = 1024;

const NULL_NOT_ALLOWED: u16 = 1048;
const LOCK_CONFLICT: [u16; 2] = [1205, 1213];

pub struct Writer {
    pub session: Session,
    limits: Limits,
}

pub enum Step<'a> {
    Plain(String, Purpose),
    Rows(Task<'a>),
}

impl Writer {
    pub async fn open(fence: &Fence, slot: usize) -> Result<Self> {
        let mut session = fence.connect(slot).await?;
        // Text still means utf8mb4, but the server then scans it by bytes, which is quicker.
        session.run(&format!("{USUAL}, unique_checks = 1, character_set_client = binary")).await?;
        let max_packet = session.one("SELECT @@max_allowed_packet").await?;
        let full_at = PACKET_SIZE.min(max_packet / 2) / 2;
        Ok(Self {
            limits: Limits { full_at, max_packet, mariadb: session.kind.mariadb, zone: Zone::default() },
            session,
        })
    }

    pub async fn run(&mut self, mut queue: VecDeque<Step<'_>>) -> Result<Applied> {
        let packet_size = 2 * self.limits.full_at;
        let (mut healed, mut burst) = (0, MOST_STATEMENTS);
        while !queue.is_empty() {
            // Each step that is sent, with the index just past its last statement.
            let mut sent: Vec<(Step<'_>, usize)> = Vec::new();
            let (mut statements, mut bytes) = (Vec::new(), 0);
            while bytes < packet_size / 2
                && statements.len() < burst
                && let Some(mut step) = queue.pop_front()
            {
                let first = statements.len();
                match &mut step {
                    Step::Plain(sql, purpose) => {
                        statements.push(Statement { sql: sql.clone().into_bytes(), purpose: *purpose })
                    }
                    Step::Rows(task) => {
                        if let Some(rest) = task.build(self.limits, &mut statements)? {
                            queue.push_front(Step::Rows(rest));
                        }
                    }
                }
                bytes += statements[first..].iter().map(|statement| statement.sql.len()).sum::<usize>();
                sent.push((step, statements.len()));
            }
            let replies = script::run(&mut self.session, &statements, packet_size).await?;
            healed += replies.overwritten;
            let Some(error) = &replies.error else {
                burst = MOST_STATEMENTS.min(2 * burst);
                continue;
            };
            if LOCK_CONFLICT.contains(&error.code) {
                return self.session.run(&format!("ROLLBACK; {USUAL}")).await.map(|()| Applied::Yielded);
            }
            let mut unsent = sent.into_iter().filter(|&(_, end)| end > replies.done).map(|(step, _)| step);
            let purpose = statements.get(replies.done).map_or(Purpose::Control, |statement| statement.purpose);
            let retry = match unsent.next() {
                Some(Step::Rows(task)) => match task.in_next_zone(purpose, error, &mut self.limits.zone) {
                    Some(retry) => retry,
                    None => task.recover(purpose, error, replies.matched, &mut healed)?,
                },
                _ if purpose == Purpose::Record && error.code == NULL_NOT_ALLOWED => return Err(fenced()),
                _ => return Err(state_error(server_error(error.code, &error.message))),
            };
            let undo = (purpose == Purpose::Zone).then_some(UNDO);
            let again = (undo.into_iter().chain([USUAL]))
                .map(|sql| Step::Plain(sql.to_owned(), Purpose::Control))
                .chain(retry.into_iter().map(Step::Rows))
                .chain(unsent);
            again.rev().for_each(|step| queue.push_front(step));
            // Where one statement fails others often do, and all that follows a failure is built twice.
            burst = 8;
        }
        Ok(Applied::Done { healed })
    }
}
