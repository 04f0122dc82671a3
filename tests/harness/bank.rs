//! A load that shows any torn, lost or repeated transaction.
//!
//! Transfers keep the sum of all balances at zero, and an auditor on the target keeps checking that sum.
//! Some transfers also touch a keyless ledger.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use testbed::{Connection, Server, wait_until};

use super::Scenario;

const ACCOUNTS: u32 = 1000;

pub struct Bank {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    closed: AtomicBool,
    transfers: AtomicU64,
    /// The most transfers that one audit has seen on the target.
    audited: AtomicU64,
    wrong_totals: AtomicU64,
}

impl Bank {
    pub const SCHEMA: &str = "
        CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT NOT NULL, payments INT NOT NULL);
        CREATE TABLE ledger (amount INT);
        INSERT INTO accounts WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
            SELECT i, 0, 0 FROM n;";

    pub fn open(scenario: &Scenario) -> Self {
        let mut bank = Self { shared: Arc::default(), threads: Vec::new() };
        for seed in 0..2 {
            let mut random = Rng::with_seed(seed);
            bank.repeat(&scenario.source, &scenario.name, move |connection, shared| {
                connection.run(&transfer(&mut random))?;
                shared.transfers.fetch_add(1, Relaxed);
                Ok(())
            });
        }
        bank.repeat(&scenario.target, &scenario.name, |connection, shared| {
            let (total, payments): (i64, u64) = connection.value("SELECT SUM(balance), SUM(payments) FROM accounts")?;
            shared.wrong_totals.fetch_add(u64::from(total != 0), Relaxed);
            shared.audited.fetch_max(payments, Relaxed);
            Ok(())
        });
        bank
    }

    /// Waits until the source has taken `count` more transfers.
    pub fn wait_for_transfers(&self, count: u64) -> Result<()> {
        let goal = self.shared.transfers.load(Relaxed) + count;
        wait_until("the source takes more transfers", || Ok(self.shared.transfers.load(Relaxed) >= goal))
    }

    /// Waits until the target holds more transfers than the source does now.
    pub fn wait_for_target(&self) -> Result<()> {
        let goal = self.shared.transfers.load(Relaxed);
        wait_until("new transfers reach the target", || Ok(self.shared.audited.load(Relaxed) > goal))
    }

    /// Ends the load, and fails if the auditor ever saw part of a transfer.
    pub fn close(mut self) -> Result<()> {
        self.shared.closed.store(true, Relaxed);
        for thread in self.threads.drain(..) {
            thread.join().ok().context("a thread of the bank panicked")?;
        }
        ensure!(self.shared.audited.load(Relaxed) > 0, "the auditor never saw a transfer");
        let wrong = self.shared.wrong_totals.load(Relaxed);
        ensure!(wrong == 0, "a reader of the target saw a wrong total {wrong} times");
        Ok(())
    }

    /// Repeats `step` until closing time. After a deadlock or a server's restart, it connects again.
    fn repeat(
        &mut self,
        server: &Arc<Server>,
        database: &str,
        mut step: impl FnMut(&mut Connection, &Shared) -> Result<()> + Send + 'static,
    ) {
        let (server, database, shared) = (server.clone(), database.to_owned(), self.shared.clone());
        self.threads.push(thread::spawn(move || {
            let mut connection = None;
            while !shared.closed.load(Relaxed) {
                connection = connection.or_else(|| server.connect_to(&database).ok());
                connection.take_if(|connection| step(connection, &shared).is_err());
                // Leaves the cores to the daemon.
                thread::sleep(Duration::from_millis(5));
            }
        }));
    }
}

impl Drop for Bank {
    fn drop(&mut self) {
        self.shared.closed.store(true, Relaxed);
    }
}

fn transfer(random: &mut Rng) -> String {
    let (payer, payee, amount) = (random.u32(..ACCOUNTS), random.u32(..ACCOUNTS), random.u32(1..20));
    let ledger = match random.u8(..10) {
        0..3 => format!("INSERT INTO ledger VALUES ({amount});"),
        3 => format!("DELETE FROM ledger WHERE amount = {amount} LIMIT 1;"),
        _ => String::new(),
    };
    format!(
        "BEGIN; UPDATE accounts SET balance = balance - {amount}, payments = payments + 1 WHERE id = {payer}; {ledger} \
         UPDATE accounts SET balance = balance + {amount} WHERE id = {payee}; COMMIT"
    )
}
