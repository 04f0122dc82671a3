//! The tables behind `state::files`. They are made when a pipeline first has `files`.
//!
//! Every write is in a transaction that holds the claim, as a lane's is.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::claim::{FILES_SLOT, Fence, fenced, state_error};
use super::open_session;
use super::store::blob;
use crate::config::Endpoint;
use crate::error::Result;
use crate::files::FilePath;
use crate::mysql::{Session, quote_text};
use crate::state::files::{Effect, Event, Fingerprint, Note, PendingFile, PendingFiles, Task, Verdict, effects};

const TABLES: [&str; 3] = [
    "file_notes (pipeline VARBINARY(64), batch BIGINT UNSIGNED, part INT UNSIGNED, notes LONGBLOB NOT NULL, \
     PRIMARY KEY (pipeline, batch, part))",
    "file_holders (pipeline VARBINARY(64), file BINARY(16), holder BINARY(16), PRIMARY KEY (pipeline, file, holder))",
    // Last, because the others are taken to exist once this one does.
    "file_tasks (pipeline VARBINARY(64), file BINARY(16), task TINYINT NOT NULL, path VARBINARY(1024) NOT NULL, \
     tbl VARBINARY(600) NOT NULL, since BIGINT NOT NULL, due BIGINT NOT NULL, attempts INT UNSIGNED NOT NULL, \
     reason BLOB NOT NULL, PRIMARY KEY (pipeline, file), KEY (pipeline, task, due))",
];
/// Files in one statement, which then fits the smallest usual packet.
const AT_ONCE: usize = 500;
const LONGEST_BACKOFF_SECONDS: u32 = 300;
const LISTED: usize = 20;
pub const MISSING: &str = "missing at the source";

pub struct Ledger {
    fence: Arc<Fence>,
    session: Session,
    /// The start of a condition on the pipeline's rows.
    ours: String,
    /// With it, the holders of every file are kept. Without, only those of pending ones.
    deletes: bool,
}

fn literal(id: Fingerprint) -> String {
    format!("X'{}'", hex::encode(id.0))
}

fn file(path: &FilePath) -> String {
    literal(Fingerprint::of(path.as_str()))
}

fn joined(items: impl IntoIterator<Item = String>, by: &str) -> Option<String> {
    Some(items.into_iter().collect::<Vec<_>>().join(by)).filter(|list| !list.is_empty())
}

async fn has_tables(session: &mut Session) -> Result<bool> {
    let sql =
        "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'lontra' AND TABLE_NAME = 'file_tasks'";
    session.one(sql).await
}

/// Needs no claim. Once a pipeline has caught up, a count of zero means that every file has arrived.
pub async fn pending_files(target: &Endpoint, pipeline: &str) -> Result<PendingFiles> {
    let mut session = open_session(target).await?;
    if !has_tables(&mut session).await? {
        return Ok(PendingFiles::default());
    }
    let pending =
        format!("lontra.file_tasks WHERE pipeline = {} AND task = {}", quote_text(pipeline), Task::Copy as u8);
    let list = format!("SELECT path, tbl, since, attempts, reason FROM {pending} ORDER BY since, path LIMIT {LISTED}");
    let listed = |(path, table, since, attempts, reason)| {
        let since = jiff::Timestamp::from_second(since).unwrap_or_default().to_string();
        PendingFile { path, table, since, attempts, reason }
    };
    let oldest: Vec<_> = session.all(&list).await?.into_iter().map(listed).collect();
    let count = match oldest.len() {
        LISTED => session.one(&format!("SELECT COUNT(*) FROM {pending}")).await?,
        all => all as u64,
    };
    Ok(PendingFiles { count, oldest })
}

impl Ledger {
    pub(super) async fn open(fence: Arc<Fence>, deletes: bool) -> Result<Self> {
        let mut session = fence.connect(FILES_SLOT).await?;
        if !has_tables(&mut session).await? {
            for table in TABLES {
                session.run(&format!("CREATE TABLE IF NOT EXISTS lontra.{table} ENGINE = InnoDB")).await?;
            }
        }
        Ok(Self { ours: format!("pipeline = {}", fence.name.literal), fence, session, deletes })
    }

    /// Makes every task due, and drops the deletions if they are no longer wanted.
    pub async fn resume_tasks(&mut self) -> Result<()> {
        let unwanted = format!("{} AND task = {}", self.fence.name.delete_from("file_tasks"), Task::Delete as u8);
        let due = format!("UPDATE lontra.file_tasks SET due = 0 WHERE {}", self.ours);
        self.write((!self.deletes).then_some(unwanted).into_iter().chain([due])).await
    }

    /// The same on a new connection, after work on this one was dropped half-way.
    pub async fn reopen(self) -> Result<Self> {
        drop(self.session);
        Self::open(self.fence, self.deletes).await
    }

    async fn all<T: mysql_async::prelude::FromRow + Send + 'static>(&mut self, sql: &str) -> Result<Vec<T>> {
        self.session.all(sql).await.map_err(state_error)
    }

    /// The count of saves is left out of the condition, since the loader raises it meanwhile.
    async fn begin(&mut self) -> Result<()> {
        self.run(["START TRANSACTION".to_owned()]).await?;
        let sql = format!("SELECT epoch FROM lontra.owner WHERE {} LOCK IN SHARE MODE", self.ours);
        if self.all::<u64>(&sql).await? == [self.fence.epoch] { Ok(()) } else { Err(fenced()) }
    }

    async fn run(&mut self, statements: impl IntoIterator<Item = String>) -> Result<()> {
        for sql in statements.into_iter().collect::<Vec<_>>() {
            self.session.run(&sql).await.map_err(state_error)?;
        }
        Ok(())
    }

    async fn write(&mut self, statements: impl IntoIterator<Item = String>) -> Result<()> {
        let mut statements: Vec<_> = statements.into_iter().collect();
        statements.push("COMMIT".to_owned());
        self.begin().await?;
        self.run(statements).await
    }

    pub async fn check_claim(&mut self) -> Result<()> {
        self.write([]).await
    }

    pub async fn has_tasks(&mut self) -> Result<bool> {
        let sql = format!("SELECT 1 FROM lontra.file_tasks WHERE {} LIMIT 1", self.ours);
        Ok(!self.all::<u8>(&sql).await?.is_empty())
    }

    /// Those of `paths` that have a task.
    pub async fn with_tasks(&mut self, paths: &[&FilePath]) -> Result<BTreeSet<FilePath>> {
        let mut found = BTreeSet::new();
        for paths in paths.chunks(AT_ONCE) {
            let files = joined(paths.iter().map(|path| file(path)), ", ").unwrap_or_default();
            found.extend(self.paths(&format!("file IN ({files})")).await?);
        }
        Ok(found)
    }

    /// Some of the files whose task is due by `time`, which is the target's.
    pub async fn due(&mut self, task: Task, time: u64) -> Result<Vec<FilePath>> {
        self.paths(&format!("task = {} AND due <= {time} ORDER BY due LIMIT {AT_ONCE}", task as u8)).await
    }

    pub async fn now(&mut self) -> Result<u64> {
        self.session.one("SELECT UNIX_TIMESTAMP()").await
    }

    async fn paths(&mut self, condition: &str) -> Result<Vec<FilePath>> {
        let sql = format!("SELECT path FROM lontra.file_tasks WHERE {} AND {condition}", self.ours);
        self.all::<String>(&sql).await?.iter().map(|path| FilePath::parse(path)).collect()
    }

    /// Stores a batch's notes, and lists its missing files as pending at once.
    pub async fn note(&mut self, batch: u64, notes: &[Note]) -> Result<()> {
        self.begin().await?;
        for (part, notes) in notes.chunks(AT_ONCE).enumerate() {
            let pipeline = &self.fence.name.literal;
            let store = format!("INSERT INTO lontra.file_notes VALUES ({pipeline}, {batch}, {part}, {})", blob(&notes));
            let list = self.set(Task::Copy, notes.iter().filter(|note| note.event == Event::Missing));
            self.run([store].into_iter().chain(list)).await?;
        }
        self.run(["COMMIT".to_owned()]).await
    }

    /// Settles the notes of the batches up to `last`, in their order.
    pub async fn settle(&mut self, last: u64, committed: impl Fn(u64, &Note) -> bool) -> Result<()> {
        let next = format!(
            "SELECT batch, part, notes FROM lontra.file_notes WHERE {} AND batch <= {last} ORDER BY batch, part LIMIT 1",
            self.ours
        );
        while let Some((batch, part, notes)) = self.all::<(u64, u32, Vec<u8>)>(&next).await?.pop() {
            let notes: Vec<Note> = crate::state::decode(&notes)?;
            let effects = effects(&notes, |note| committed(batch, note));
            self.begin().await?;
            let held = self.move_holders(&effects).await?;
            let verdict = |effect: &Effect| {
                effect.verdict(effect.leaves_a_holder() || held.contains(&file(&effect.last.path)), self.deletes)
            };
            let with =
                |wanted| effects.iter().filter(move |effect| verdict(effect) == wanted).map(|effect| effect.last);
            let mut statements = self.forgetting(with(Verdict::Forget).map(|note| &note.path));
            statements
                .extend([Task::Copy, Task::Delete].iter().filter_map(|&task| self.set(task, with(Verdict::Set(task)))));
            let done = format!("{} AND batch = {batch} AND part = {part}", self.fence.name.delete_from("file_notes"));
            statements.extend([done, "COMMIT".to_owned()]);
            self.run(statements).await?;
        }
        Ok(())
    }

    /// Returns the files that other rows hold, of those that the effects leave without a holder.
    async fn move_holders(&mut self, effects: &[Effect<'_>]) -> Result<BTreeSet<String>> {
        let (name, mut gone, mut added, mut probes) = (&self.fence.name, Vec::new(), Vec::new(), Vec::new());
        for effect in effects {
            let file = file(&effect.last.path);
            for (&row, &names) in &effect.rows {
                if names {
                    added.push(format!("({}, {file}, {})", name.literal, literal(row)));
                } else {
                    gone.push(format!("file = {file} AND holder = {}", literal(row)));
                }
            }
            if !effect.leaves_a_holder() {
                probes.push(format!(
                    "(SELECT file FROM lontra.file_holders WHERE {} AND file = {file} LIMIT 1)",
                    self.ours
                ));
            }
        }
        let gone = joined(gone, " OR ").map(|rows| format!("{} AND ({rows})", name.delete_from("file_holders")));
        let added = joined(added, ", ").map(|rows| format!("INSERT IGNORE INTO lontra.file_holders VALUES {rows}"));
        self.run(gone.into_iter().chain(added)).await?;
        let Some(probes) = joined(probes, " UNION ALL ") else { return Ok(BTreeSet::new()) };
        Ok(self.all::<[u8; 16]>(&probes).await?.into_iter().map(|id| literal(Fingerprint(id))).collect())
    }

    /// A file that is pending already keeps its age.
    fn set<'a>(&self, task: Task, notes: impl Iterator<Item = &'a Note>) -> Option<String> {
        let (wait, reason) = if task == Task::Copy { (1, MISSING) } else { (0, "") };
        let row = |note: &Note| {
            format!(
                "({}, {}, {}, {}, {}, UNIX_TIMESTAMP(), UNIX_TIMESTAMP() + {wait}, 0, '{reason}')",
                self.fence.name.literal,
                file(&note.path),
                task as u8,
                quote_text(note.path.as_str()),
                quote_text(&note.table)
            )
        };
        let update =
            format!("task = {}, due = UNIX_TIMESTAMP() + {wait}, attempts = 0, reason = '{reason}'", task as u8);
        let rows = joined(notes.map(row), ", ")?;
        Some(format!("INSERT INTO lontra.file_tasks VALUES {rows} ON DUPLICATE KEY UPDATE {update}"))
    }

    fn forgetting<'a>(&self, paths: impl Iterator<Item = &'a FilePath>) -> Vec<String> {
        let Some(files) = joined(paths.map(file), ", ") else { return Vec::new() };
        let tables = ["file_tasks"].into_iter().chain((!self.deletes).then_some("file_holders"));
        tables.map(|table| format!("{} AND file IN ({files})", self.fence.name.delete_from(table))).collect()
    }

    /// Their tasks are done.
    pub async fn forget(&mut self, paths: &[&FilePath]) -> Result<()> {
        for paths in paths.chunks(AT_ONCE) {
            self.write(self.forgetting(paths.iter().copied())).await?;
        }
        Ok(())
    }

    /// Their tasks, from one call of [`Self::due`], wait twice as long as the last time.
    pub async fn postpone(&mut self, paths: &[&FilePath], reason: &str) -> Result<()> {
        let sql = |files| {
            format!(
                "UPDATE lontra.file_tasks SET due = UNIX_TIMESTAMP() + LEAST({LONGEST_BACKOFF_SECONDS}, \
                 1 << LEAST(attempts, 20)), attempts = attempts + 1, reason = {} WHERE {} AND file IN ({files})",
                quote_text(reason),
                self.ours
            )
        };
        let sql = joined(paths.iter().map(|path| file(path)), ", ").map(sql);
        self.write(sql).await
    }
}
