//! Server URLs. A mistyped password can land in any part of a URL, so no error quotes any part of one.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use secrecy::SecretString;
use url::{Host, Url};

use super::variables::{self, Environment};
use super::{nearest, unsupported};
use crate::error::{Error, Result};

const DEFAULT_PORT: u16 = 3306;
const FORM: &str = "write `mysql://USER:PASSWORD@HOST:PORT`; if the password has any of `/ ? # %`, \
                    percent-encode it or take it from a variable, as `${PASSWORD}`";

#[derive(Clone, Debug)]
pub struct Endpoint {
    /// An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: SecretString,
    pub ssl_mode: SslMode,
    /// Always given with `VerifyCa`. Without it, `VerifyIdentity` trusts the public roots.
    pub ssl_ca: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SslMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

impl Endpoint {
    pub(super) fn parse(template: &str, folder: &Path, environment: Environment) -> Result<Self> {
        let url =
            Url::parse(&expand(template, environment)?).map_err(|error| malformed(format!("is invalid: {error}")))?;
        match url.scheme() {
            "mysql" => {}
            "postgres" | "postgresql" => return Err(unsupported("PostgreSQL").help("use a `mysql://` server")),
            _ => return Err(malformed("does not start with `mysql://`")),
        }
        let host = match url.host().ok_or_else(|| malformed("has no host"))? {
            Host::Ipv6(address) => address.to_string(),
            host => host.to_string(),
        };
        if url.username().is_empty() {
            return Err(malformed("has no user"));
        }
        if url.fragment().is_some() || url.path().contains('@') {
            return Err(malformed("has a stray `#` or `/`"));
        }
        if !matches!(url.path(), "" | "/") {
            return Err(Error::usage("the URL names a database")
                .help("end it at the port, and name databases in a table entry's `from` and `to`"));
        }
        if url.port() == Some(0) || host.contains(['%', ',']) {
            return Err(malformed("has an invalid host or port"));
        }
        let (mode, ca) = parameters(url.query().unwrap_or_default())?;
        Ok(Self {
            ssl_mode: SslMode::settle(mode.as_deref(), ca.is_some(), is_loopback(&host))?,
            ssl_ca: ca.map(|ca| folder.join(ca)),
            host,
            port: url.port().unwrap_or(DEFAULT_PORT),
            user: decode(url.username())?,
            password: decode(url.password().unwrap_or_default())?.into(),
        })
    }

    /// As far as the addresses tell.
    pub(super) fn is_same_server(&self, other: &Self) -> bool {
        let address = |host: &str| match host.to_ascii_lowercase() {
            host if host == "localhost" || host == "::1" => "127.0.0.1".to_owned(),
            host => host,
        };
        self.port == other.port && address(&self.host) == address(&other.host)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, .. } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl SslMode {
    fn settle(typed: Option<&str>, has_ca: bool, loopback: bool) -> Result<Self> {
        let mode = match typed.map(|mode| mode.to_ascii_uppercase().replace('-', "_")).as_deref() {
            None if has_ca => Self::VerifyCa,
            None if loopback => Self::Disabled,
            None | Some("REQUIRED") => Self::Required,
            Some("DISABLED") => Self::Disabled,
            Some("PREFERRED") => Self::Preferred,
            Some("VERIFY_CA") => Self::VerifyCa,
            Some("VERIFY_IDENTITY") => Self::VerifyIdentity,
            Some(_) => {
                return Err(Error::usage("the URL has an unknown `ssl-mode`")
                    .help("use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY"));
            }
        };
        match (mode, has_ca) {
            (Self::VerifyCa, false) => Err(Error::usage("`ssl-mode=VERIFY_CA` needs a CA")
                .help("add `&ssl-ca=FILE`, or use VERIFY_IDENTITY to trust the public roots")),
            (Self::Disabled | Self::Preferred | Self::Required, true) => {
                Err(Error::usage("this `ssl-mode` checks no certificate, so `ssl-ca` would have no effect")
                    .help("use VERIFY_CA or VERIFY_IDENTITY, or remove `ssl-ca`"))
            }
            _ => Ok(mode),
        }
    }
}

/// A variable in the place of a user, a password or a parameter's value is literal text. Elsewhere it is part of a URL.
fn expand(template: &str, environment: Environment) -> Result<String> {
    /// The first colon ends the user, so one variable may hold `user:password`. Later colons mean nothing.
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b':');
    let query = template.find('?').unwrap_or(template.len());
    let user = template.find("://").map_or(query, |at| at + 3);
    let account = user..template[..query].rfind('@').unwrap_or(0);
    let first_value = template[query..].find('=').map_or(template.len(), |at| query + at);
    variables::expand_with(template, environment, |at, value| {
        if account.contains(&at) || at > first_value {
            utf8_percent_encode(&value, RESERVED).to_string()
        } else {
            value
        }
    })
}

/// `ssl-mode` and `ssl-ca`.
fn parameters(query: &str) -> Result<(Option<String>, Option<String>)> {
    let (mut mode, mut ca) = (None, None);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let slot = match name {
            "ssl-mode" => &mut mode,
            "ssl-ca" => &mut ca,
            _ if name.contains('@') => return Err(malformed("has a stray `?`")),
            _ => {
                let nearest = nearest(name, &["ssl-ca", "ssl-mode"]);
                return Err(Error::usage("the URL has an unknown parameter")
                    .help(format!("the nearest valid one is `{nearest}`; a URL takes only ssl-mode and ssl-ca")));
            }
        };
        if value.is_empty() || slot.replace(decode(value)?).is_some() {
            return Err(Error::usage(format!("the URL's `{name}` is empty or repeated")).help("give it one value"));
        }
    }
    Ok((mode, ca))
}

fn decode(part: &str) -> Result<String> {
    let decoded = percent_decode_str(part).decode_utf8();
    Ok(decoded.map_err(|_| malformed("has a `%` escape that is not UTF-8"))?.into_owned())
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

fn malformed(fault: impl fmt::Display) -> Error {
    Error::usage(format!("the URL {fault}")).help(FORM)
}
