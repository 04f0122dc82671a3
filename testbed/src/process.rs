//! Processes and folders that go away with their owner, even if the owner is killed.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// Runs a command to its end and returns what it printed. A failure carries its output.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{command:?} ended with {}\n{stdout}{stderr}", output.status);
    Ok(stdout)
}

/// A shell that cleans up when its input closes, which the kernel sees to however this process ends.
struct Watchdog(Child);

impl Watchdog {
    fn new(cleanup: &str, subject: impl AsRef<OsStr>) -> Result<Self> {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("read -r line; {cleanup}")).arg("watchdog").arg(subject);
        // Its own process group keeps Ctrl-C from it.
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Ok(Self(shell.spawn()?))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A private temporary folder.
pub struct Scratch {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("lontra-").tempdir()?;
        // The pause lets the processes that write there die first.
        let _watchdog = Watchdog::new(r#"sleep 1; rm -rf -- "$1""#, folder.path())?;
        Ok(Self { folder, _watchdog })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(i32)]
pub enum Signal {
    Terminate = libc::SIGTERM,
    Kill = libc::SIGKILL,
    Freeze = libc::SIGSTOP,
    Thaw = libc::SIGCONT,
}

#[derive(Clone, Copy)]
pub(crate) struct Exit {
    pub status: ExitStatus,
    pub cpu: Duration,
    pub peak_memory: u64,
}

pub(crate) struct Process {
    id: libc::pid_t,
    state: State,
}

enum State {
    Running { _watchdog: Watchdog },
    Ended(Exit),
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::null()).spawn();
        let id = child.with_context(|| format!("cannot run {}", command.get_program().display()))?.id();
        let _watchdog = Watchdog::new(r#"kill -9 "$1""#, id.to_string())?;
        Ok(Self { id: id.cast_signed(), state: State::Running { _watchdog } })
    }

    /// Does nothing once the process has ended.
    pub fn signal(&self, signal: Signal) {
        if let State::Running { .. } = self.state {
            // SAFETY: no memory is involved, and the id is ours until the child is reaped.
            unsafe { libc::kill(self.id, signal as i32) };
        }
    }

    /// In bytes, on Linux.
    pub fn resident_memory(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id))?;
        let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        Ok(size.context("the process has ended")?.trim().parse::<u64>()? << 10)
    }

    pub fn exit(&mut self) -> Result<Option<Exit>> {
        self.reap(libc::WNOHANG)
    }

    fn reap(&mut self, flags: i32) -> Result<Option<Exit>> {
        if let State::Ended(exit) = self.state {
            return Ok(Some(exit));
        }
        let mut status = 0;
        // SAFETY: `rusage` holds only integers, and both pointers outlive the call.
        let (reaped, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::wait4(self.id, &mut status, flags, &mut usage), usage)
        };
        ensure!(reaped >= 0, io::Error::last_os_error());
        if reaped == 0 {
            return Ok(None);
        }
        let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let memory_unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        let exit = Exit {
            status: ExitStatus::from_raw(status),
            cpu: time(usage.ru_utime) + time(usage.ru_stime),
            peak_memory: usage.ru_maxrss as u64 * memory_unit,
        };
        self.state = State::Ended(exit);
        Ok(Some(exit))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::Kill);
        let _ = self.reap(0);
    }
}
