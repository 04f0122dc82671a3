//! A database server in a temporary folder. It ends when dropped, or when this process does.
//!
//! Only the accounts made for it can log in over TCP. The administrator uses a socket in that folder.

mod accounts;
mod files;
mod options;
mod sql;

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

pub use accounts::Account;
pub use options::{Flavor, Options, Tls};
pub use sql::{Connection, Refused};

use crate::process::{Process, Scratch, Signal};
use crate::{tools, wait_until};

pub struct Server {
    process: Mutex<Option<Process>>,
    folder: Scratch,
    options: Options,
    port: u16,
}

impl Server {
    /// Returns once the server takes connections.
    pub fn start(options: Options) -> Result<Self> {
        let data = options.data.clone().map_or_else(|| files::template(options.flavor), Ok)?;
        let server = Self { process: Mutex::default(), folder: Scratch::new()?, options, port: free_port()? };
        files::clone_data(&data, &server.data_dir())?;
        if let Tls::SignedFor(name) = server.options.tls {
            files::issue_certificate(server.folder.path(), name)?;
        }
        server.boot()?;
        Ok(server)
    }

    /// Starts two servers at once.
    pub fn start_pair(source: Options, target: Options) -> Result<(Self, Self)> {
        std::thread::scope(|scope| {
            let target = scope.spawn(|| Self::start(target));
            Ok((Self::start(source)?, target.join().ok().context("starting the target panicked")??))
        })
    }

    pub fn flavor(&self) -> Flavor {
        self.options.flavor
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// The certificate of the authority behind [`Tls::SignedFor`].
    pub fn authority(&self) -> PathBuf {
        self.folder.path().join("ca.pem")
    }

    /// Starts a server that was stopped or killed, on the same port and data.
    pub fn boot(&self) -> Result<()> {
        let mut running = self.process();
        ensure!(running.is_none(), "the server is running already");
        let log_path = self.folder.path().join("server.log");
        let log = File::create(&log_path)?;
        let mut command = tools::server(self.options.flavor)?;
        command.args(["--no-defaults", files::ANY_USER]).stdout(log.try_clone()?).stderr(log);
        // At its start, a server deletes every temporary table that it finds in its `tmpdir`.
        let tmpdir = self.folder.path().to_owned();
        for (option, path) in [("datadir", self.data_dir()), ("socket", self.socket()), ("tmpdir", tmpdir)] {
            command.arg(format!("--{option}={}", path.display()));
        }
        command.args([format!("--port={}", self.port), format!("--server-id={}", self.port)]);

        let mut process = Process::spawn(command.args(self.options.server_args()))?;
        wait_until("the server takes connections", || {
            ensure!(process.exit()?.is_none(), "{} ended at once:\n{}", self.flavor(), fs::read_to_string(&log_path)?);
            Ok(self.connect().is_ok())
        })?;
        *running = Some(process);
        Ok(())
    }

    /// Shuts down cleanly.
    pub fn stop(&self) -> Result<()> {
        let mut process = self.process().take().context("the server is not running")?;
        wait_until("the server has shut down", || {
            // Repeated, since a server that has only just started may miss it.
            process.signal(Signal::Terminate);
            Ok(process.exit()?.is_some())
        })
    }

    /// As `kill -9` does.
    pub fn kill(&self) {
        self.process().take();
    }

    pub fn restart(&self) -> Result<()> {
        self.stop()?;
        self.boot()
    }

    /// Shuts down and copies the data to a new folder. The server stays down.
    pub fn stop_and_back_up(&self, to: &Path) -> Result<()> {
        self.stop()?;
        files::copy_folder(&self.data_dir(), to)
    }

    /// Loses all that happened since the backup, and starts again.
    pub fn restore(&self, backup: &Path) -> Result<()> {
        self.kill();
        fs::remove_dir_all(self.data_dir())?;
        files::copy_folder(backup, &self.data_dir())?;
        self.boot()
    }

    fn process(&self) -> MutexGuard<'_, Option<Process>> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A port below the ephemeral range, so that no outgoing connection takes it while its server is down.
pub(crate) fn free_port() -> Result<u16> {
    const FIRST: u32 = 20_000;
    const COUNT: u32 = 12_000;
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let own_range = std::process::id() % COUNT * 101;
    (0..COUNT)
        .map(|_| (FIRST + (own_range + TRIED.fetch_add(1, Ordering::Relaxed)) % COUNT) as u16)
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .context("no loopback port is free")
}
