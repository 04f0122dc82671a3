//! An S3-compatible store as a root. Its methods block, so that both kinds of root serve the same workers.
//!
//! An object appears whole or not at all, so it needs no temporary name. A small one is written on condition that
//! what it replaces has not changed, and a large one in an upload that the pipeline's next owner aborts. Either way
//! a stale daemon cannot put an old file over a newer one.

use std::io::{self, Read};
use std::sync::LazyLock;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::HttpError;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion};
use regex::Regex;
use secrecy::ExposeSecret;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::content::{Body, Content, cancelled};
use super::path::{FilePath, OWN_FOLDER};
use crate::config::{self, Credentials};
use crate::error::{Error, Result};
use crate::load::failpoint;

/// The least that S3 takes.
pub const PART_BYTES: u64 = 5 << 20;
const MOST_PARTS: u64 = 10_000;
/// Long enough to send one part over a slow link.
const SILENCE: Duration = Duration::from_secs(120);

pub struct Bucket {
    store: AmazonS3,
    prefix: Path,
    waiter: Waiter,
}

#[derive(Clone)]
struct Waiter {
    runtime: Handle,
    cancel: CancellationToken,
}

pub struct Download {
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    chunk: Bytes,
    waiter: Waiter,
}

impl Waiter {
    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.runtime.block_on(self.cancel.run_until_cancelled(request)).ok_or_else(cancelled)?.map_err(store_error)
    }

    fn find<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<Option<T>> {
        self.wait(async {
            match request.await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                outcome => outcome.map(Some),
            }
        })
    }
}

/// The library's own text quotes the path, and the store's answer may quote the keys. Only its codes are kept.
fn store_error(error: object_store::Error) -> Error {
    static ANSWER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s) - Server returned non-2xx status code: (\d{3})(?:.*?<Code>(\w{1,60})</Code>)?")
            .expect("the pattern is constant")
    });
    let causes = || std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    if let Some(link) = causes().find_map(|cause| cause.downcast_ref::<HttpError>()) {
        let detail = causes().find_map(|cause| cause.downcast_ref::<io::Error>());
        let detail = detail.map_or_else(|| format!("{:?}", link.kind()).to_lowercase(), ToString::to_string);
        return Error::transient(format!("cannot reach the store: {detail}")).help("check `endpoint` and the network");
    }
    let text = error.to_string();
    let Some(answer) = ANSWER.captures(&text) else {
        return Error::transient("the store gave an unexpected answer").help("check `endpoint` and `region`");
    };
    let code = answer.get(2).map_or("", |code| code.as_str());
    let cause = format!("the store answered {} {code}", &answer[1]).trim_end().to_owned();
    match answer[1].parse().unwrap_or(0) {
        401 | 403 => Error::data(cause).help("check the keys, and let them list, read and (for `to`) write and delete"),
        408 | 409 | 412 | 429 | 500 | 502.. => Error::transient(cause),
        _ if matches!(code, "NoSuchUpload" | "NoSuchKey" | "RequestTimeout") => Error::transient(cause),
        _ => Error::data(cause).help("check that the bucket exists, and check `endpoint` and `region`"),
    }
}

impl Bucket {
    /// Sends nothing yet.
    pub fn open(config: &config::Bucket, cancel: CancellationToken) -> Result<Self> {
        let builder = match &config.credentials {
            Some(Credentials::Keys { id, secret, token }) => {
                let keys = AmazonS3Builder::new().with_access_key_id(id.expose_secret());
                let keys = keys.with_secret_access_key(secret.expose_secret());
                token.iter().fold(keys, |keys, token| keys.with_token(token.expose_secret()))
            }
            Some(Credentials::Instance) => AmazonS3Builder::from_env(),
            None => {
                return Err(Error::usage("it has no credentials").help(
                    "give it `access_key_id` and `secret_access_key`, or set AWS_ACCESS_KEY_ID and \
                     AWS_SECRET_ACCESS_KEY, or use the machine's role with `instance_credentials = true`",
                ));
            }
        };
        // It fails only if that has been done.
        #[expect(deprecated, reason = "the MySQL links use the same provider")]
        drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
        let plain = config.endpoint.as_ref().is_some_and(|endpoint| endpoint.scheme() == "http");
        let client = ClientOptions::new().with_allow_http(plain).with_timeout_disabled().with_read_timeout(SILENCE);
        let store = (config.endpoint.iter())
            .fold(builder, |builder, endpoint| builder.with_endpoint(endpoint.as_str()))
            .with_bucket_name(&config.name)
            .with_region(&config.region)
            .with_client_options(client)
            .with_disable_bulk_delete(true)
            // The pipeline retries too, and shows that it does.
            .with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() })
            .build()
            .map_err(|error| Error::setup(format!("cannot set up its client: {error}")))?;
        Ok(Self { store, prefix: config.prefix.clone(), waiter: Waiter { runtime: Handle::current(), cancel } })
    }

    /// Only an account that may list is told that an object is missing.
    pub fn check_access(&self) -> Result<()> {
        let prefix = (!self.prefix.is_root()).then(|| format!("{}/", self.prefix));
        let one = PaginatedListOptions { max_keys: Some(1), ..PaginatedListOptions::default() };
        self.waiter.wait(self.store.list_paginated(prefix.as_deref(), one)).map(drop)
    }

    fn key(&self, path: &str) -> Result<Path> {
        Path::parse(format!("{}/{path}", self.prefix)).map_err(|_| super::path::refused("is no valid key"))
    }

    pub fn head(&self, path: &FilePath) -> Result<Option<ObjectMeta>> {
        self.waiter.find(self.store.head(&self.key(path.as_str())?))
    }

    pub fn read(&self, path: &FilePath) -> Result<Option<Content>> {
        Ok(self.waiter.find(self.store.get(&self.key(path.as_str())?))?.map(|object| Content {
            size: object.meta.size,
            body: Body::Object(Download {
                chunks: object.into_stream(),
                chunk: Bytes::new(),
                waiter: self.waiter.clone(),
            }),
        }))
    }

    /// `replaced` is what was there before `content` was opened.
    pub fn write(
        &self,
        path: &FilePath,
        content: &mut Content,
        replaced: Option<ObjectMeta>,
        owner: &str,
    ) -> Result<()> {
        let key = self.key(path.as_str())?;
        if content.size > PART_BYTES {
            return self.write_in_parts(&key, content, owner);
        }
        let bytes = content.read_up_to(PART_BYTES)?;
        content.check_whole(bytes.len() as u64)?;
        let mode = replaced.map_or(PutMode::Create, |ObjectMeta { e_tag, version, .. }| {
            PutMode::Update(UpdateVersion { e_tag, version })
        });
        self.waiter.wait(self.store.put_opts(&key, bytes.into(), mode.into())).map(drop)
    }

    /// A marker says which upload is open, for as long as it is.
    fn write_in_parts(&self, key: &Path, content: &mut Content, pipeline: &str) -> Result<()> {
        let marker = self.key(&format!("{OWN_FOLDER}/{pipeline}/{:016x}", fastrand::u64(..)))?;
        let upload = self.waiter.wait(self.store.create_multipart(key))?;
        let mut send = || {
            self.waiter.wait(self.store.put(&marker, format!("{key}\n{upload}").into()))?;
            let (mut parts, mut sent) = (Vec::new(), 0);
            for _ in 0..MOST_PARTS {
                let bytes = content.read_up_to(PART_BYTES.max(content.size.div_ceil(MOST_PARTS)))?;
                if bytes.is_empty() {
                    break;
                }
                sent += bytes.len() as u64;
                parts.push(self.waiter.wait(self.store.put_part(key, &upload, parts.len(), bytes.into()))?);
            }
            content.check_whole(sent)?;
            failpoint("before-upload-completed");
            self.waiter.wait(self.store.complete_multipart(key, &upload, parts)).map(drop)
        };
        let sent = send();
        if sent.is_err() && self.waiter.find(self.store.abort_multipart(key, &upload)).is_err() {
            return sent;
        }
        sent.and(self.waiter.find(self.store.delete(&marker)).map(drop))
    }

    /// The markers of the pipeline's open uploads.
    pub fn uploads(&self, pipeline: &str) -> Result<Vec<Path>> {
        let markers = self.store.list(Some(&self.key(&format!("{OWN_FOLDER}/{pipeline}"))?));
        self.waiter.wait(markers.map_ok(|marker| marker.location).try_collect())
    }

    pub fn abort(&self, marker: &Path) -> Result<()> {
        let text = self.waiter.find(async { self.store.get(marker).await?.bytes().await })?.unwrap_or_default();
        if let Some((key, upload)) = String::from_utf8_lossy(&text).split_once('\n')
            && let Ok(key) = Path::parse(key)
        {
            self.waiter.find(self.store.abort_multipart(&key, &upload.to_owned()))?;
        }
        self.waiter.find(self.store.delete(marker)).map(drop)
    }

    pub fn delete(&self, path: &FilePath) -> Result<()> {
        self.waiter.find(self.store.delete(&self.key(path.as_str())?)).map(drop)
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let next = self.waiter.wait(async { self.chunks.next().await.transpose() });
            let Some(chunk) = next.map_err(io::Error::other)? else { return Ok(0) };
            self.chunk = chunk;
        }
        let count = buffer.len().min(self.chunk.len());
        self.chunk.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
