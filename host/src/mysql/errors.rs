//! Maps each error of a server or the driver to retry, pause or stop, with advice.

use mysql_async::{DriverError, IoError};
use tokio_rustls::rustls;

use crate::error::{Error, printable};

pub const CHECK_ADDRESS: &str = "check the host and port in the URL, and that the server is running";
const FIX_TLS: &str = "check `ssl-mode` and `ssl-ca` in the URL against the server's certificate";

pub fn classify(error: mysql_async::Error) -> Error {
    match error {
        mysql_async::Error::Server(error) => server_error(error.code, &error.message),
        mysql_async::Error::Io(IoError::Io(error)) => error.into(),
        mysql_async::Error::Io(IoError::Tls(error)) => Error::setup(format!("TLS failed: {error}")).help(FIX_TLS),
        mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer) => super::tls::not_offered(),
        mysql_async::Error::Driver(
            error @ (DriverError::UnknownAuthPlugin { .. }
            | DriverError::MysqlOldPasswordDisabled
            | DriverError::CleartextPluginDisabled),
        ) => Error::setup(error.to_string()).help("let the account use caching_sha2_password or mysql_native_password"),
        // These quote a packet, which could be anything.
        mysql_async::Error::Driver(DriverError::UnexpectedPacket { .. }) => {
            Error::transient("the peer does not speak the MySQL protocol").help(CHECK_ADDRESS)
        }
        other => Error::transient(printable(&other.to_string())).help(CHECK_ADDRESS),
    }
}

/// An error of a link. Files have messages of their own.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            None | Some(rustls::Error::DecryptError | rustls::Error::InvalidMessage(_)) => {
                Error::transient(format!("the connection failed: {error}")).help(CHECK_ADDRESS)
            }
            Some(tls) => Error::setup(format!("TLS failed: {}", printable(&tls.to_string()))).help(FIX_TLS),
        }
    }
}

pub fn server_error(code: u16, message: &str) -> Error {
    let cause = format!("{} (error {code})", printable(message));
    match code {
        // Lock wait, deadlock, or a transaction that the server or its group rolled back.
        1205 | 1213 | 1180 | 1614 | 3100 | 3101 => Error::transient(cause),
        // The table was rebuilt after a snapshot began.
        1412 => Error::transient(cause),
        // Shutdown, a killed or timed-out connection, a network error.
        1053 | 1077..=1080 | 1152 | 1154..=1161 | 1184 | 1317 | 1927 | 3032 | 3168 | 3169 | 4031 => {
            Error::transient(cause)
        }
        1040 | 1203 | 1226 => Error::transient(cause).help("allow more connections, or lower `lanes`"),
        1021 | 1037 | 1038 | 1041 | 1114 | 1135 => Error::transient(cause).help("free disk or memory on the server"),
        1290 | 1792 | 1836 => Error::transient(cause).help("the target must be writable: switch off `read_only`"),
        1045 | 1130 | 1698 | 1820 | 1862 | 3118 | 4151 => Error::setup(cause)
            .help("check the user and password in the URL, and that the account may connect from this host"),
        3159 => Error::setup(cause).help("add `?ssl-mode=REQUIRED` to the URL"),
        1044 | 1142 | 1143 | 1227 => Error::setup(cause).help("grant the account that privilege"),
        1153 | 1301 => Error::data(cause).help("raise `max_allowed_packet` on the target"),
        1197 => Error::data(cause).help("raise `max_binlog_cache_size` on the target"),
        _ => Error::data(cause),
    }
}
