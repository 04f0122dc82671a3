//! Each shared server starts when a test first asks for it, and ends with the test binary.

use std::sync::{Arc, LazyLock};

use anyhow::Result;
use testbed::{Options, Server, wait_until};

pub fn source_options() -> Options {
    Options { time_zone: "+02:00", ..Options::default() }
}

pub fn target_options() -> Options {
    Options { time_zone: "-07:00", ..Options::default() }
}

pub fn own(options: Options) -> Result<Arc<Server>> {
    Server::start(options).map(Arc::new)
}

pub fn source() -> Arc<Server> {
    static SERVER: LazyLock<Arc<Server>> = LazyLock::new(|| own(source_options()).expect("the source starts"));
    SERVER.clone()
}

pub fn target() -> Arc<Server> {
    static SERVER: LazyLock<Arc<Server>> = LazyLock::new(|| own(target_options()).expect("the target starts"));
    SERVER.clone()
}

/// A target on which no pipeline may ever get as far as writing.
pub fn untouched_target() -> Arc<Server> {
    static SERVER: LazyLock<Arc<Server>> = LazyLock::new(|| own(target_options()).expect("the target starts"));
    SERVER.clone()
}

/// Leaves a server with one new, empty binlog file.
pub fn purge_binlogs(server: &Server) -> Result<()> {
    server.run("FLUSH BINARY LOGS")?;
    let (newest, _) = server.binlog_end()?;
    // A file stays for as long as the session of a departed reader has it open.
    wait_until("the older binlogs are purged", || {
        server.run(&format!("PURGE BINARY LOGS TO '{newest}'"))?;
        Ok(server.connect()?.rows::<(String, u64, String)>("SHOW BINARY LOGS")?.len() == 1)
    })
}
