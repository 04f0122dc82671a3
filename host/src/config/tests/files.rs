use secrecy::ExposeSecret;

use super::{SERVERS, SHOP, assert_refused, pipeline};
use crate::config::{Credentials, Files, Root};
use crate::error::Result;

fn files(to: &str) -> Result<Files> {
    Ok(pipeline(&format!("{SERVERS}\n{SHOP}\nfiles = {{ from = 'img', to = {to} }}"))?.files.unwrap())
}

#[test]
fn a_root_is_a_folder_beside_the_config_or_a_bucket() {
    let keys = "access_key_id = 'id${FOUR}', secret_access_key = 'hunter2'";
    let read = files(&format!("{{ url = 's3://b/p/', endpoint = 'http://s3:9000', {keys} }}")).unwrap();
    assert_eq!((read.from.to_string(), read.to.to_string()), ("etc/img".into(), "s3://b/p at http://s3:9000/".into()));
    assert!(!read.delete && !format!("{read:?}").contains("hunter"));
    let Root::Bucket(bucket) = read.to else { panic!("no bucket") };
    assert!(matches!(bucket.credentials, Some(Credentials::Keys { id, .. }) if id.expose_secret() == "id4"));
}

#[test]
fn a_bad_root_is_refused_without_its_secrets() {
    for (root, cause) in [
        ("''", "a folder"),
        ("'ftp://u:hunter2@host/img'", "a folder"),
        ("'s3://id:hunter2@bucket'", "with no keys"),
        ("'s3://bucket/a/../b'", "`..`"),
        ("{ url = 's3://b', endpoint = 'https://id:hunter2@s3' }", "`endpoint`"),
        ("{ url = 's3://b', region = 'a/b' }", "`region`"),
        ("{ url = 's3://b', access_key_id = '${PASSWORD}' }", "`access_key_id`"),
        ("{ url = 's3://b', secret = 'hunter2' }", "unknown key"),
    ] {
        assert_refused(files(root), cause);
    }
}
