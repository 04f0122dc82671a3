//! Jobs as the target stores them.
//!
//! A job holds keys of the source's rows, which a plugin may be there to withhold. So for a table with plugins they
//! are encrypted under the source account's password, which the target does not know.

use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::{pbkdf2, rand};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::{Indexes, Job, Range, Rows};
use crate::change::{Note, TableName};
use crate::config::{self, Endpoint, Tables};
use crate::error::Result;
use crate::state::{decode, encode};

const STRETCHING: NonZeroU32 = NonZeroU32::new(50_000).expect("it is not zero");

pub struct Notebook {
    pipeline: String,
    source: Endpoint,
    tables: Arc<Tables>,
    cipher: OnceLock<LessSafeKey>,
}

#[derive(Serialize, Deserialize)]
enum Entry {
    Job(Job),
    Sealed { job: Job, nonce: [u8; 12], rows: bytes::Bytes },
    Indexes(Indexes),
    Trusted(Trusted),
}

/// A table that the history has lost and whose rows the target already has, or gets from the operator.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trusted {
    pub id: u64,
    pub table: TableName,
}

#[derive(Default)]
pub struct Contents {
    pub jobs: Vec<Job>,
    pub indexes: Vec<Indexes>,
    pub trusted: Vec<Trusted>,
}

impl Notebook {
    pub fn new(config: &config::Pipeline) -> Self {
        let (pipeline, tables) = (config.name.clone(), config.tables.clone());
        Self { pipeline, source: config.source[0].clone(), tables, cipher: OnceLock::new() }
    }

    fn cipher(&self) -> &LessSafeKey {
        self.cipher.get_or_init(|| {
            let (mut key, password) = ([0; 32], self.source.password.expose_secret().as_bytes());
            let salt = format!("lontra:{}:{}", self.pipeline, self.source.user);
            pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, STRETCHING, salt.as_bytes(), password, &mut key);
            LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &key).expect("the key has the cipher's size"))
        })
    }

    pub fn job(&self, job: &Job) -> Note {
        let has_plugins = |entry: usize| !self.tables.entries()[entry].plugins.is_empty();
        if job.key.is_empty() || !self.tables.fan_out(&job.table).iter().any(|to| has_plugins(to.entry)) {
            return note(job.id, &Entry::Job(job.clone()));
        }
        let mut rows = encode(&job.rows);
        let nonce = rand::generate(&rand::SystemRandom::new()).expect("the system gives random numbers").expose();
        let sealed =
            self.cipher().seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut rows);
        sealed.expect("a job is far below the cipher's limit");
        let job = Job { rows: Rows::Range(Range::default()), ..job.clone() };
        note(job.id, &Entry::Sealed { job, nonce, rows: rows.into() })
    }

    pub fn indexes(indexes: &Indexes) -> Note {
        note(indexes.id, &Entry::Indexes(indexes.clone()))
    }

    pub fn trust(table: TableName) -> Note {
        let id = fastrand::u64(..);
        note(id, &Entry::Trusted(Trusted { id, table }))
    }

    /// A job that was sealed under another password starts again.
    pub fn read(&self, bodies: &[Vec<u8>]) -> Result<Contents> {
        let mut contents = Contents::default();
        for body in bodies {
            match decode(body)? {
                Entry::Job(job) => contents.jobs.push(job),
                Entry::Sealed { job, nonce, rows } => {
                    let (nonce, mut rows) = (Nonce::assume_unique_for_key(nonce), rows.to_vec());
                    contents.jobs.push(match self.cipher().open_in_place(nonce, Aad::empty(), &mut rows) {
                        Ok(rows) => Job { rows: decode(rows)?, ..job },
                        Err(_) => Job { stale: job.is_copy(), key: Vec::new(), ..job },
                    });
                }
                Entry::Indexes(indexes) => contents.indexes.push(indexes),
                Entry::Trusted(trusted) => contents.trusted.push(trusted),
            }
        }
        Ok(contents)
    }
}

fn note(id: u64, entry: &Entry) -> Note {
    Note { id, body: Some(encode(entry)) }
}
