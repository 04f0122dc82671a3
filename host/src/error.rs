//! One classification decides what happens to a pipeline that meets an error.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// A link, deadlock, restart or failover: retry with backoff for ever.
    Transient,
    /// A change that cannot be applied exactly: pause at its position.
    Data,
    /// A grant, a server setting or a purged binlog: stop.
    Setup,
    /// The config file or the command line: stop with exit status 2.
    Usage,
}

/// A cause and its fix, as the operator reads them.
///
/// Neither may hold a password, or a row value that has not passed its plugins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub class: Class,
    pub cause: String,
    pub help: Option<String>,
}

impl Error {
    fn new(class: Class, cause: impl Into<String>) -> Self {
        Self { class, cause: cause.into(), help: None }
    }

    pub fn transient(cause: impl Into<String>) -> Self {
        Self::new(Class::Transient, cause)
    }

    pub fn data(cause: impl Into<String>) -> Self {
        Self::new(Class::Data, cause)
    }

    pub fn setup(cause: impl Into<String>) -> Self {
        Self::new(Class::Setup, cause)
    }

    pub fn usage(cause: impl Into<String>) -> Self {
        Self::new(Class::Usage, cause)
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Puts what was being worked on in front of the cause.
    #[must_use]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.cause = format!("{subject}: {}", self.cause);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        match &self.help {
            Some(help) => write!(f, "\n  help: {help}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Text from a server, a plugin or a user, made safe to show: it cannot forge a line or drive a terminal.
pub fn printable(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, c| {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
        shown
    })
}
