//! A real S3 server, SeaweedFS, with every port on loopback and no telemetry.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;

use anyhow::{Context, Result, ensure};

use crate::process::{Process, Scratch};
use crate::server::free_port;
use crate::{tools, wait_until};

const SERVICES: [&str; 4] = ["s3", "master", "volume", "filer"];

pub struct S3 {
    process: Option<Process>,
    folder: Scratch,
    /// For each service, its HTTP and its gRPC port.
    ports: Vec<[u16; 2]>,
}

struct Response {
    status: u16,
    body: Vec<u8>,
}

impl S3 {
    pub const BUCKET: &str = "files";
    pub const KEY_ID: &str = "test-key-id";
    pub const SECRET: &str = "test-secret-key";

    /// Returns once [`Self::BUCKET`] takes objects.
    pub fn start() -> Result<Self> {
        let ports = SERVICES.iter().map(|_| Ok([free_port()?, free_port()?])).collect::<Result<_>>()?;
        let mut server = Self { process: None, folder: Scratch::new()?, ports };
        // Requests that are signed must be signed well. The tests' own are not signed.
        let identities = serde_json::json!({ "identities": [
            { "name": "anonymous", "actions": ["Admin"] },
            { "name": "lontra", "actions": ["Read", "Write", "List"],
              "credentials": [{ "accessKey": Self::KEY_ID, "secretKey": Self::SECRET }] },
        ]});
        fs::write(server.folder.path().join("s3.json"), identities.to_string())?;
        server.boot()?;
        Ok(server)
    }

    fn boot(&mut self) -> Result<()> {
        let log_path = self.folder.path().join("server.log");
        let log = File::create(&log_path)?;
        let mut weed = tools::seaweedfs()?;
        weed.current_dir(self.folder.path()).stdout(log.try_clone()?).stderr(log);
        weed.args([
            "-logtostderr",
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
        ]);
        weed.args([
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=32",
        ]);
        weed.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-volume.minFreeSpace=100MiB"]);
        for (service, [http, grpc]) in SERVICES.iter().zip(&self.ports) {
            weed.args([format!("-{service}.port={http}"), format!("-{service}.port.grpc={grpc}")]);
        }
        let mut process = Process::spawn(&mut weed)?;
        wait_until("the S3 server takes objects", || {
            ensure!(process.exit()?.is_none(), "SeaweedFS ended at once:\n{}", fs::read_to_string(&log_path)?);
            Ok(self.request("PUT", "", &[]).is_ok() && self.put("ready", b"ready").is_ok())
        })?;
        self.process = Some(process);
        Ok(())
    }

    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.ports[0][0])
    }

    /// `key` is percent-encoded, as in every method here.
    pub fn put(&self, key: &str, content: &[u8]) -> Result<()> {
        let status = self.request("PUT", &format!("/{key}"), content)?.status;
        ensure!(status == 200, "the S3 server answered {status}");
        Ok(())
    }

    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Response { status, body } = self.request("GET", &format!("/{key}"), &[])?;
        ensure!(matches!(status, 200 | 404), "the S3 server answered {status}");
        Ok((status == 200).then_some(body))
    }

    /// The number of multipart uploads that are neither complete nor aborted.
    pub fn open_uploads(&self) -> Result<usize> {
        let Response { status, body } = self.request("GET", "?uploads", &[])?;
        ensure!(status == 200, "the S3 server answered {status}");
        Ok(String::from_utf8(body)?.matches("<Upload>").count())
    }

    /// In HTTP/1.0, an answer is never chunked.
    fn request(&self, method: &str, rest: &str, body: &[u8]) -> Result<Response> {
        let mut link = TcpStream::connect(("127.0.0.1", self.ports[0][0]))?;
        let (bucket, length) = (Self::BUCKET, body.len());
        let head = format!("{method} /{bucket}{rest} HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n\r\n");
        link.write_all(&[head.as_bytes(), body].concat())?;
        let mut answer = Vec::new();
        link.read_to_end(&mut answer)?;
        let end = answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").context("the answer is cut short")?;
        let status = str::from_utf8(&answer[..end])?.split(' ').nth(1).context("the answer has no status")?.parse()?;
        Ok(Response { status, body: answer.split_off(end + 4) })
    }
}
