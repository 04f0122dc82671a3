use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;
use crate::error::Class;
use crate::state::files::{Fingerprint, Task, Verdict, effects};

/// Holds `from`, `to`, and `outside` with a file `secret`.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(TempDir::new().unwrap());
        ["from", "to"].iter().for_each(|root| fs::create_dir(site.path(root)).unwrap());
        site.put("outside/secret", "secret");
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn get(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    fn open(&self, from: &str, to: &str, pipeline: &str) -> Result<Copier> {
        let [from, to] = [from, to].map(|root| config::Root::Folder(self.path(root)));
        let config = config::Files { from, to, delete: true };
        let copier = Copier::open(config, pipeline.into(), 1 << 28, CancellationToken::new())?;
        copier.take_over().map(|()| copier)
    }

    fn owner(&self) -> Copier {
        self.open("from", "to", "p").unwrap()
    }
}

fn path(text: &str) -> FilePath {
    FilePath::parse(text).unwrap()
}

fn copy(copier: &Copier, name: &str) -> Result<Outcome> {
    copier.copy(&[path(name)])?.remove(0)
}

fn count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn a_path_that_could_leave_its_root_is_refused_and_not_quoted() {
    let (long_name, long_path) = ("zq".repeat(128), "zq/".repeat(342));
    let cases = [
        ("../zq", "`..`"),
        ("a/../../zq", "`..`"),
        ("/etc/zq", "absolute"),
        ("zq\0.jpg", "NUL"),
        ("zq\n", "control"),
        ("./.LONTRA/zq", "unfinished"),
        ("zq/", "folder"),
        ("zq/.", "folder"),
        (&long_name, "longer"),
        (&long_path, "longer"),
    ];
    for (text, cause) in cases {
        let error = FilePath::parse(text).err().expect(text);
        assert!(
            error.class == Class::Data && error.cause.contains(cause) && !error.to_string().contains("zq"),
            "{error}"
        );
    }
    assert_eq!(path("./a//b/./..c \\ü").as_str(), "a/b/..c \\ü");
}

#[test]
fn only_a_file_with_the_same_bytes_is_skipped() {
    let site = Site::new();
    let (copier, mut content) = (site.owner(), vec![7; 300_000]);
    site.put("from/a/b/c", &content);
    assert_eq!(copy(&copier, "a/b/c"), Ok(Outcome::Copied));
    let inode = || site.path("to/a/b/c").metadata().unwrap().ino();
    let (first, reader) = (inode(), fs::File::open(site.path("to/a/b/c")).unwrap());
    assert_eq!((copy(&copier, "a/b/c"), inode()), (Ok(Outcome::Identical), first));

    content[299_999] = 8;
    site.put("from/a/b/c", &content);
    let time = reader.metadata().unwrap().modified().unwrap();
    fs::File::open(site.path("from/a/b/c")).unwrap().set_modified(time).unwrap();
    assert_eq!(copy(&copier, "a/b/c"), Ok(Outcome::Copied));
    assert!(fs::read(site.path("to/a/b/c")).unwrap() == content);
    assert!(std::io::read_to_string(reader).unwrap().bytes().all(|byte| byte == 7), "it was overwritten in place");
}

#[test]
fn each_file_of_a_large_set_has_its_own_outcome() {
    let site = Site::new();
    let mut paths: Vec<_> = (0..100).map(|n| path(&format!("{}/{n}", n % 7))).collect();
    paths.sort();
    let is_there = |path: &FilePath| !path.as_str().ends_with('0');
    paths.iter().filter(|it| is_there(it)).for_each(|it| site.put(&format!("from/{}", it.as_str()), it.as_str()));
    for (path, outcome) in paths.iter().zip(site.owner().copy(&paths).unwrap()) {
        assert_eq!(outcome, Ok(if is_there(path) { Outcome::Copied } else { Outcome::Missing }));
        assert_eq!(site.get(&format!("to/{}", path.as_str())).as_deref(), is_there(path).then_some(path.as_str()));
    }
    assert_eq!(count(&site.path("to/.lontra")), 0);
}

#[test]
fn no_link_leads_out_of_either_root() {
    let site = Site::new();
    let copier = site.owner();
    let link = |to: &Path, name: &str| symlink(to, site.path(name)).unwrap();
    link(Path::new("../outside/secret"), "from/file");
    link(&site.path("outside"), "from/folder");
    link(Path::new("../outside"), "to/out");
    link(Path::new("../outside/secret"), "to/last");
    ["from/out/secret", "from/out/new/x", "from/last"].iter().for_each(|name| site.put(name, "harm!!"));
    for name in ["file", "folder/secret", "out/secret", "out/new/x", "last"] {
        assert!(copy(&copier, name).unwrap_err().cause.contains("leaves the root by a link"), "{name}");
    }
    assert!(copier.delete(&[path("out/secret")]).unwrap()[0].is_err());
    assert_eq!((site.get("outside/secret").unwrap().as_str(), count(&site.path("outside"))), ("secret", 1));
    assert_eq!(count(&site.path("to")), 3);

    link(Path::new("last"), "from/inside");
    assert_eq!((copy(&copier, "inside"), site.get("to/inside")), (Ok(Outcome::Copied), Some("harm!!".into())));
}

#[test]
fn only_plain_files_are_read_or_replaced() {
    let site = Site::new();
    let copier = site.owner();
    for fifo in ["from/fifo", "to/plain"] {
        assert!(std::process::Command::new("mkfifo").arg(site.path(fifo)).status().unwrap().success());
    }
    let _socket = UnixListener::bind(site.path("from/socket")).unwrap();
    ["from/plain", "from/folder/x", "from/taken/x", "to/taken"].iter().for_each(|name| site.put(name, ""));
    for name in ["fifo", "socket", "folder", "plain"] {
        assert!(copy(&copier, name).unwrap_err().cause.contains("a FIFO"), "{name}");
    }
    assert!(copy(&copier, "taken/x").unwrap_err().cause.contains("needs a folder"));
}

#[test]
fn a_new_owner_clears_up_and_leaves_the_old_one_harmless() {
    let site = Site::new();
    site.put("from/a", "old");
    let folder = folder::Folder::open(&site.path("to")).unwrap();
    let (stale, other) = (folder.stage("p").unwrap(), site.open("from", "to", "p2").unwrap());
    let mut old = folder::Folder::open(&site.path("from")).unwrap().read(&path("a")).unwrap().unwrap();
    stale.write(0, &mut old, &CancellationToken::new()).unwrap();

    site.put("from/a", "new");
    let owner = site.owner();
    assert_eq!((copy(&owner, "a"), count(&site.path("to/.lontra"))), (Ok(Outcome::Copied), 2));
    assert!(stale.publish(&[(0, &path("a"))])[0].is_err() && stale.delete(0, &path("a")).is_err());
    assert_eq!((site.get("to/a"), copy(&other, "a")), (Some("new".into()), Ok(Outcome::Identical)));
}

#[test]
fn a_source_that_goes_away_is_waited_for() {
    let site = Site::new();
    let copier = site.owner();
    fs::remove_dir(site.path("from")).unwrap();
    assert_eq!(copy(&copier, "a").unwrap_err().class, Class::Transient);
    site.put("from/a", "a");
    assert_eq!(copy(&copier, "a"), Ok(Outcome::Copied));
}

#[test]
fn roots_that_overlap_are_refused() {
    let site = Site::new();
    site.put("from/inner/a", "a");
    symlink("from", site.path("alias")).unwrap();
    for (from, to) in [("from", "from"), ("from", "from/inner"), ("from/inner", "alias")] {
        assert!(site.open(from, to, "p").err().unwrap().cause.contains("overlap"), "{from} {to}");
    }
}

#[test]
fn a_full_disk_is_retried_and_refused_access_pauses() {
    let error = |errno: rustix::io::Errno| content::io_error(errno.into());
    let (full, refused) = (error(rustix::io::Errno::NOSPC), error(rustix::io::Errno::ACCESS));
    assert!(full.class == Class::Transient && full.to_string().contains("make room"), "{full}");
    assert!(refused.class == Class::Data && refused.to_string().contains("let this user"), "{refused}");
}

#[test]
fn a_file_is_deleted_only_once_a_committed_release_leaves_it_no_holder() {
    use Event::*;
    let verdict = |events: &[(&str, Event)], held_by_others: bool| {
        let note = |&(row, event): &(&str, Event)| Note {
            path: path("a"),
            row: Fingerprint::of(row),
            table: row.into(),
            event,
            txn: None,
        };
        let notes: Vec<_> = events.iter().map(note).collect();
        let effect = effects(&notes, |note| note.table != "rolled back").remove(0);
        effect.verdict(held_by_others || effect.leaves_a_holder(), true)
    };
    assert_eq!(verdict(&[("1", Present), ("1", Released)], false), Verdict::Set(Task::Delete));
    assert_eq!(verdict(&[("1", Released)], true), Verdict::Keep);
    assert_eq!(verdict(&[("1", Released), ("1", Present)], false), Verdict::Forget);
    assert_eq!(verdict(&[("2", Missing), ("1", Released)], false), Verdict::Set(Task::Copy));
    assert_eq!(verdict(&[("rolled back", Released)], false), Verdict::Forget);
    assert_eq!(verdict(&[("rolled back", Missing)], false), Verdict::Forget);
}
