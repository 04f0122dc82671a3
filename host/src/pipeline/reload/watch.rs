//! Says when a file may have changed, however it was replaced: in place, by rename, or by a link on the way to it.
//!
//! All pipelines share one watcher, because a user may have only about a hundred.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use notify::event::{AccessKind, ModifyKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::watch;

use super::plugins::lock;
use crate::error::{Error, Result, printable};

/// Files are read once they have been left alone for this long.
const QUIET: Duration = Duration::from_millis(50);
/// The same while a writer has yet to close one. The first half of a config can be valid, and lack a mask.
const QUIET_WHILE_OPEN: Duration = Duration::from_secs(10);
const MOST_LINKS: usize = 40;

static WATCHER: Mutex<Option<RecommendedWatcher>> = Mutex::new(None);
static WATCHES: Mutex<Vec<Weak<watch::Sender<Seen>>>> = Mutex::new(Vec::new());

#[derive(Clone)]
pub struct Watch(Arc<watch::Sender<Seen>>);

#[derive(Default)]
struct Seen {
    /// Every name that is looked up on the way to a file.
    names: BTreeSet<PathBuf>,
    changed: bool,
    being_written: BTreeSet<PathBuf>,
}

impl Watch {
    pub fn new() -> Self {
        let seen = Arc::new(watch::Sender::default());
        lock(&WATCHES).push(Arc::downgrade(&seen));
        Self(seen)
    }

    /// Call it after each change, since links may then lead elsewhere. It blocks.
    pub fn aim_at(&self, files: &[PathBuf]) -> Result<()> {
        let mut shared = lock(&WATCHER);
        let watcher = match &mut *shared {
            Some(watcher) => watcher,
            none => none.insert(notify::recommended_watcher(dispatch).map_err(unwatchable)?),
        };
        let mut way = Way::to(files);
        loop {
            self.0.send_modify(|seen| seen.names.clone_from(&way.names));
            let watched = way.watched.iter().map(|path| watcher.watch(path, RecursiveMode::NonRecursive));
            let outcome = watched.fold(Ok(()), notify::Result::and);
            // A change before the watches were in place has sent no event.
            let again = Way::to(files);
            if again == way {
                return outcome.map_err(unwatchable);
            }
            way = again;
        }
    }

    /// Returns at once if there has been a change since the files last settled.
    pub async fn changed(&self) {
        // This holds the sender, so the wait cannot fail.
        drop(self.0.subscribe().wait_for(|seen| seen.changed).await);
    }

    pub async fn settled(&self) {
        let mut events = self.0.subscribe();
        loop {
            let quiet = if events.borrow_and_update().being_written.is_empty() { QUIET } else { QUIET_WHILE_OPEN };
            if tokio::time::timeout(quiet, events.changed()).await.is_err() {
                let settle = |seen: &mut Seen| {
                    let settled = events.has_changed().is_ok_and(|changed| !changed);
                    if settled {
                        seen.changed = false;
                        seen.being_written.clear();
                    }
                    settled
                };
                if self.0.send_if_modified(settle) {
                    return;
                }
            }
        }
    }
}

fn dispatch(event: notify::Result<Event>) {
    let event = event.ok().filter(|event| !event.need_rescan());
    for seen in lock(&WATCHES).iter().filter_map(Weak::upgrade) {
        seen.send_if_modified(|seen| {
            // Where events were lost, anything may have changed.
            let concerned = event.as_ref().is_none_or(|event| seen.note(event));
            seen.changed |= concerned;
            concerned
        });
    }
}

impl Seen {
    /// Returns whether the event concerns it.
    fn note(&mut self, event: &Event) -> bool {
        let mut concerned = false;
        for path in event.paths.iter().filter(|&path| self.names.contains(path)) {
            match event.kind {
                // Only Linux reports the close.
                EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => {
                    self.being_written.insert(path.clone());
                }
                EventKind::Access(AccessKind::Close(_)) | EventKind::Modify(ModifyKind::Name(_)) => {
                    self.being_written.remove(path);
                }
                EventKind::Access(_) => continue,
                _ => {}
            }
            concerned = true;
        }
        concerned
    }
}

fn unwatchable(error: notify::Error) -> Error {
    Error::setup(format!("cannot watch for new versions: {}", printable(&error.to_string())))
        .help("let this user list the folder, or raise the `fs.inotify` limits; then restart the daemon")
}

#[derive(Default, PartialEq)]
struct Way {
    names: BTreeSet<PathBuf>,
    /// The folder of each link, and of the file or the first name that is missing. Also the file itself, for one
    /// that is mounted into a container.
    watched: BTreeSet<PathBuf>,
}

impl Way {
    fn to(files: &[PathBuf]) -> Self {
        let mut way = Self::default();
        for file in files.iter().filter_map(|file| std::path::absolute(file).ok()) {
            // It ends early at a link, to go on with where that leads.
            std::iter::successors(Some(file), |path| way.walk(path)).take(MOST_LINKS).for_each(drop);
        }
        way
    }

    /// Gives the path that is left to follow, if it meets a link.
    fn walk(&mut self, path: &Path) -> Option<PathBuf> {
        let (mut folder, mut rest) = (PathBuf::new(), path.components());
        while let Some(part) = rest.next() {
            if part == Component::ParentDir {
                folder.pop();
                continue;
            }
            let name = folder.join(part);
            self.names.insert(name.clone());
            if let Ok(link) = name.read_link() {
                self.watched.insert(folder.clone());
                return Some(folder.join(link).join(rest));
            } else if !name.is_dir() {
                self.watched.extend(name.is_file().then_some(name));
                break;
            }
            folder = name;
        }
        self.watched.insert(folder);
        None
    }
}
