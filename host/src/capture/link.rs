//! The connection that carries the binlog.
//!
//! The driver's own stream inflates a compressed transaction whole, cannot start from tagged GTIDs and copies
//! every event several times, so this one connection speaks the protocol itself, from the driver's parts.

use bytes::{Buf, BytesMut};
use mysql_common::constants::CapabilityFlags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest};
use mysql_common::proto::MySerialize;
use secrecy::ExposeSecret;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::ServerName;

use crate::config::{Endpoint, SslMode};
use crate::error::{Error, Result};
use crate::mysql::{MAX_PACKET, server_error, tls, within_timeout};

/// A packet of this length is continued by the next.
pub const FULL_PACKET: usize = 0xFF_FFFF;
const READ_SIZE: usize = 256 << 10;
const UTF8MB4: u8 = 45;
const COM_QUERY: u8 = 3;

trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

pub struct Link {
    socket: Box<dyn Socket>,
    buffer: BytesMut,
    sequence: u8,
}

pub fn unexpected() -> Error {
    Error::transient("the server sent an unexpected packet")
}

/// The error that a packet holds, if it is an error packet: its code and its message.
pub fn refusal(packet: &[u8]) -> Option<(u16, String)> {
    let [0xFF, low, high, message @ ..] = packet else { return None };
    let message = if message.starts_with(b"#") { message.get(6..).unwrap_or_default() } else { message };
    Some((u16::from_le_bytes([*low, *high]), String::from_utf8_lossy(message).into_owned()))
}

fn serialized(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

impl Link {
    pub async fn open(endpoint: &Endpoint) -> Result<Self> {
        let socket =
            within_timeout(async { Ok(TcpStream::connect((endpoint.host.as_str(), endpoint.port)).await?) }).await?;
        socket.set_nodelay(true)?;
        let mut link = Self { socket: Box::new(socket), buffer: BytesMut::new(), sequence: 0 };
        let greeting = link.answer().await?;
        let greeting: HandshakePacket<'_> = ParseBuf(&greeting).parse(()).map_err(|_| unexpected())?;
        let mut capabilities = CapabilityFlags::CLIENT_PROTOCOL_41
            | CapabilityFlags::CLIENT_SECURE_CONNECTION
            | CapabilityFlags::CLIENT_LONG_PASSWORD
            | CapabilityFlags::CLIENT_PLUGIN_AUTH;
        let encrypted = match (&endpoint.ssl_mode, greeting.capabilities().contains(CapabilityFlags::CLIENT_SSL)) {
            (SslMode::Disabled, _) | (SslMode::Preferred, false) => false,
            (_, false) => return Err(tls::not_offered()),
            (_, true) => true,
        };
        if encrypted {
            capabilities |= CapabilityFlags::CLIENT_SSL;
            link.send(&serialized(&SslRequest::new(capabilities, MAX_PACKET as u32, UTF8MB4))).await?;
            let name = ServerName::try_from(endpoint.host.clone()).map_err(|error| Error::usage(error.to_string()))?;
            let handshake = tls::connector(endpoint)?.connect(name, link.socket);
            link.socket = Box::new(within_timeout(async { Ok(handshake.await?) }).await?);
            // Whatever came before the handshake was not protected by it.
            link.buffer.clear();
        }
        link.log_in(endpoint, &greeting, capabilities).await?;
        Ok(link)
    }

    async fn log_in(
        &mut self,
        endpoint: &Endpoint,
        greeting: &HandshakePacket<'_>,
        capabilities: CapabilityFlags,
    ) -> Result<()> {
        let password = endpoint.password.expose_secret();
        let mut nonce: Vec<u8> = greeting.nonce();
        let plugin = match greeting.auth_plugin() {
            Some(AuthPlugin::CachingSha2Password) => AuthPlugin::CachingSha2Password,
            _ => AuthPlugin::MysqlNativePassword,
        };
        let scramble = plugin.gen_data(Some(password), &nonce);
        let (user, database, version) = (Some(endpoint.user.as_bytes()), None::<&[u8]>, (8, 0, 0));
        let response = HandshakeResponse::new(
            scramble.as_deref(),
            version,
            user,
            database,
            Some(plugin),
            capabilities,
            None,
            MAX_PACKET as u32,
        );
        self.send(&serialized(&response)).await?;
        loop {
            let packet = self.answer().await?;
            match &packet[..] {
                [0, ..] => return Ok(()),
                // The server's cache knew the password.
                [1, 3] => {}
                [1, 4] if capabilities.contains(CapabilityFlags::CLIENT_SSL) => {
                    self.send(&[password.as_bytes(), &[0]].concat()).await?
                }
                // A connection of the driver's always comes first and fills that cache, so a miss is a race.
                [1, 4] => return Err(Error::transient("the server forgot the login")),
                [0xFE, ..] => {
                    let switch: AuthSwitchRequest<'_> = ParseBuf(&packet).parse(()).map_err(|_| unexpected())?;
                    let plugin @ (AuthPlugin::CachingSha2Password | AuthPlugin::MysqlNativePassword) =
                        switch.auth_plugin()
                    else {
                        return Err(unexpected());
                    };
                    nonce = switch.plugin_data().to_vec();
                    self.send(plugin.gen_data(Some(password), &nonce).as_deref().unwrap_or_default()).await?;
                }
                _ => return Err(unexpected()),
            }
        }
    }

    async fn send(&mut self, payload: &[u8]) -> Result<()> {
        if payload.len() >= FULL_PACKET {
            return Err(Error::setup("the GTID set is over 16 MiB, which no server accepts"));
        }
        let header = payload.len() as u32 | u32::from(self.sequence) << 24;
        self.socket.write_all(&[&header.to_le_bytes(), payload].concat()).await?;
        self.sequence = self.sequence.wrapping_add(1);
        Ok(self.socket.flush().await?)
    }

    pub async fn command(&mut self, payload: &[u8]) -> Result<()> {
        self.sequence = 0;
        self.send(payload).await
    }

    /// Runs a statement that returns no rows.
    pub async fn run(&mut self, sql: &str) -> Result<()> {
        self.command(&[&[COM_QUERY], sql.as_bytes()].concat()).await?;
        self.answer().await.map(drop)
    }

    async fn answer(&mut self) -> Result<BytesMut> {
        loop {
            if let Some(packet) = self.buffered() {
                return refusal(&packet).map_or(Ok(packet), |(code, message)| Err(server_error(code, &message)));
            }
            self.fill().await?;
        }
    }

    /// The next packet, if all of it has arrived.
    pub fn buffered(&mut self) -> Option<BytesMut> {
        let header = u32::from_le_bytes(*self.buffer.first_chunk()?);
        let length = header as usize & FULL_PACKET;
        if self.buffer.len() < 4 + length {
            self.buffer.reserve(4 + length - self.buffer.len());
            return None;
        }
        self.sequence = ((header >> 24) as u8).wrapping_add(1);
        self.buffer.advance(4);
        Some(self.buffer.split_to(length))
    }

    /// Waits for more bytes.
    pub async fn fill(&mut self) -> Result<()> {
        if self.buffer.capacity() - self.buffer.len() < READ_SIZE / 8 {
            self.buffer.reserve(READ_SIZE);
        }
        within_timeout(async {
            match self.socket.read_buf(&mut self.buffer).await? {
                0 => Err(Error::transient("the server closed the connection")),
                _ => Ok(()),
            }
        })
        .await
    }
}
