use std::fs;
use std::io::copy;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;

use anyhow::Result;
use testbed::S3;

use super::Site;
use crate::harness::CATCH_UP;

static STORE: LazyLock<S3> = LazyLock::new(|| S3::start().expect("the S3 server starts"));

fn root_at(endpoint: &str, prefix: &str, secret: &str) -> String {
    let (bucket, id) = (S3::BUCKET, S3::KEY_ID);
    format!(
        "{{ url = 's3://{bucket}/{prefix}', endpoint = '{endpoint}', access_key_id = '{id}', secret_access_key = '{secret}' }}"
    )
}

fn root(prefix: &str) -> String {
    root_at(&STORE.endpoint(), prefix, S3::SECRET)
}

fn keys(from: &str, to: &str) -> String {
    format!("files = {{ from = {from}, to = {to}, delete = true }}")
}

/// More than two parts.
fn large() -> Vec<u8> {
    let mut bytes = vec![0; 11 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

#[test]
fn files_go_from_a_folder_through_two_buckets_to_a_folder() -> Result<()> {
    let legs = [keys("'from'", &root("one")), keys(&root("one"), &root("two")), keys(&root("two"), "'to'")];
    let sites = legs.iter().map(|keys| Site::started(keys)).collect::<Result<Vec<_>>>()?;
    let on_all =
        |sql: &str| sites.iter().try_for_each(|site| site.on_source(sql).and_then(|()| site.catches_up_exactly()));
    let (first, last, odd, mut large) = (&sites[0], &sites[2], "ä b/100%+#?.jpg", large());
    first.put("from/large", &large)?;
    first.put("from/empty", "")?;
    first.put(&format!("from/{odd}"), "small")?;
    on_all(&format!("INSERT INTO t (id, path) VALUES (1, 'large'), (2, 'empty'), (3, '{odd}'), (4, 'missing')"))?;
    assert!(fs::read(last.path("to/large"))? == large && last.get("to/empty") == Some(String::new()));
    assert_eq!(STORE.get("two/%C3%A4%20b/100%25%2B%23%3F.jpg")?, Some(b"small".into()));
    assert_eq!(last.pending()?, ["missing"]);

    let inode = last.path("to/empty").metadata()?.ino();
    large[10 << 20] ^= 1;
    first.put("from/large", &large)?;
    first.put(&format!("from/{odd}"), "SMALL")?;
    first.put("from/missing", "found")?;
    on_all("UPDATE t SET pad = 'x' WHERE id < 4")?;
    assert!(fs::read(last.path("to/large"))? == large && last.path("to/empty").metadata()?.ino() == inode);
    assert_eq!((last.get(&format!("to/{odd}")), last.get("to/missing")), (Some("SMALL".into()), Some("found".into())));

    on_all("DELETE FROM t WHERE id = 1")?;
    assert!(STORE.get("one/large")?.is_none() && STORE.get("two/large")?.is_none() && !last.path("to/large").exists());
    Ok(())
}

#[test]
fn the_upload_of_a_crashed_daemon_is_aborted() -> Result<()> {
    let site = Site::started(&keys("'from'", &root("crash")))?;
    site.put("from/large", large())?;
    site.name(1, "large")?;
    site.crashes_at("before-upload-completed")?;
    assert!(STORE.open_uploads()? > 0 && STORE.get("crash/large")?.is_none() && site.target_ids()?.is_empty());
    site.catches_up_exactly()?;
    assert!(STORE.get("crash/large")? == Some(large()));
    testbed::wait_until("no upload is open", || Ok(STORE.open_uploads()? == 0))
}

#[test]
fn credentials_come_from_the_environment_and_reach_no_log() -> Result<()> {
    let site = Site::new(&keys("'from'", &format!("'s3://{}/env'", S3::BUCKET)))?;
    let endpoint = STORE.endpoint();
    let run = |id: &str, secret: &str| {
        let keys = [("AWS_ACCESS_KEY_ID", id), ("AWS_SECRET_ACCESS_KEY", secret), ("AWS_SESSION_TOKEN", "")];
        let others = [("AWS_ENDPOINT_URL_S3", endpoint.as_str()), ("LONTRA_LOG", "debug")];
        site.lontra.spawn_with(CATCH_UP, &[&keys[..], &others].concat())?.wait()
    };
    let none = run("", "")?.exit_code(2)?.log;
    assert!(none.contains("it has no credentials") && none.contains("AWS_ACCESS_KEY_ID"), "{none}");
    let wrong = run(S3::KEY_ID, "mistyped-secret")?.exit_code(1)?.log;
    assert!(wrong.contains("403 SignatureDoesNotMatch") && !wrong.contains("mistyped-secret"), "{wrong}");

    run(S3::KEY_ID, S3::SECRET)?.success()?;
    site.put("from/a", "a")?;
    site.name(1, "a")?;
    let right = run(S3::KEY_ID, &format!("{}\n", S3::SECRET))?.success()?.log;
    assert!(STORE.get("env/a")? == Some(b"a".into()) && !right.contains(S3::SECRET), "{right}");
    Ok(())
}

/// A way to the store that carries nothing while it is cut.
fn link(cut: Arc<AtomicBool>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let endpoint = format!("http://{}", listener.local_addr()?);
    let forward = |mut from: TcpStream, mut to: TcpStream| {
        thread::spawn(move || drop((copy(&mut from, &mut to), to.shutdown(Shutdown::Both))));
    };
    thread::spawn(move || -> Result<()> {
        for near in listener.incoming().filter(|_| !cut.load(Ordering::Relaxed)) {
            let (near, far) = (near?, TcpStream::connect(STORE.endpoint().trim_start_matches("http://"))?);
            forward(near.try_clone()?, far.try_clone()?);
            forward(far, near);
        }
        Ok(())
    });
    Ok(endpoint)
}

#[test]
fn rows_wait_for_a_store_that_cannot_be_reached() -> Result<()> {
    let cut = Arc::new(AtomicBool::new(false));
    let site = Site::started(&keys("'from'", &root_at(&link(cut.clone())?, "cut", S3::SECRET)))?;
    cut.store(true, Ordering::Relaxed);
    site.put("from/a", "a")?;
    site.name(1, "a")?;
    let mut daemon = site.lontra.spawn(&["run"])?;
    daemon.wait_for_log("cannot reach the store")?;
    site.wait_for_state("retrying")?;
    assert!(site.target_ids()?.is_empty());
    cut.store(false, Ordering::Relaxed);
    site.wait_for_rows(&[1])?;
    assert_eq!(STORE.get("cut/a")?, Some(b"a".into()));
    Ok(())
}
