use secrecy::ExposeSecret;

use super::*;
use crate::config::{Endpoint, SslMode};

fn source(url: &str) -> Result<Endpoint> {
    Ok(pipeline(&format!("source = '{url}'\ntarget = 'mysql://w@db2'\n{SHOP}"))?.source.remove(0))
}

#[test]
fn variables_fill_any_part_of_a_url() {
    for (url, address, password) in [
        ("mysql://u:${PASSWORD}@db1", "db1:3306", PASSWORD),
        ("mysql://u:a%2F${FOUR}@b@${ADDRESS}/", "db9:3309", "a/4@b"),
        ("mysql://${ACCOUNT}@db1:${FOUR}", "db1:4", "hunter2:@"),
        ("${URL}", "[::1]:3307", "hunter2@"),
        ("mysql://u:$${x}@db1", "db1:3306", "${x}"),
        ("mysql://u@db1", "db1:3306", ""),
    ] {
        let endpoint = source(url).unwrap();
        assert_eq!(
            (&*endpoint.to_string(), &*endpoint.user, endpoint.password.expose_secret()),
            (address, "u", password)
        );
        assert!(!format!("{endpoint:?}").contains("hunter"));
    }
    assert_eq!(source("${URL}").unwrap().host, "::1");
}

#[test]
fn tls_is_on_by_default_off_loopback() {
    for (rest, mode, ca) in [
        ("db1", SslMode::Required, None),
        ("127.0.0.1.example.com", SslMode::Required, None),
        ("localhost", SslMode::Disabled, None),
        ("127.0.0.2", SslMode::Disabled, None),
        ("[::1]", SslMode::Disabled, None),
        ("localhost?ssl-ca=ca.pem", SslMode::VerifyCa, Some("etc/ca.pem")),
        ("db1?ssl-mode=preferred", SslMode::Preferred, None),
        ("db1?ssl-mode=VERIFY_IDENTITY", SslMode::VerifyIdentity, None),
        ("db1/?ssl-ca=${CA}&ssl-mode=verify-identity", SslMode::VerifyIdentity, Some("/etc/a+b&c.pem")),
    ] {
        let endpoint = source(&format!("mysql://u@{rest}")).unwrap();
        assert_eq!((endpoint.ssl_mode, endpoint.ssl_ca.as_deref()), (mode, ca.map(Path::new)), "{rest}");
    }
}

#[test]
fn a_bad_url_is_refused_without_being_shown() {
    for (url, expected) in [
        ("u:hunter2@db1", "does not start with `mysql://`"),
        ("postgres://u:hunter2@db1", "not supported by this version"),
        ("mysql://db1", "has no user"),
        ("mysql://u:hunter2", "percent-encode"),
        ("mysql://u:a/hunter2@db1", "percent-encode"),
        ("mysql://u:1#hunter2@db1", "percent-encode"),
        ("mysql://u:a@b/hunter2@db1", "percent-encode"),
        ("mysql://u:a@b?hunter2@db1", "percent-encode"),
        ("mysql://u:hunter2@db1:99999", "invalid port"),
        ("mysql://u:hunter2@db1,db2", "invalid host"),
        ("mysql://u:hunter2@db1/shop", "names a database"),
        ("mysql://u@db1?sslmode=hunter2", "nearest valid one is `ssl-mode`"),
        ("mysql://u@db1?ssl-mode=hunter2", "unknown `ssl-mode`"),
        ("mysql://u@db1?ssl-mode=REQUIRED&ssl-mode=DISABLED", "repeated"),
        ("mysql://u@db1?ssl-mode=VERIFY_CA", "needs a CA"),
        ("mysql://u@db1?ssl-mode=REQUIRED&ssl-ca=x", "no effect"),
        ("mysql://u:${UNSET}@db1", "etc/lontra.toml:2: `source`: the environment variable `UNSET` is not set"),
        ("mysql://u:${hunter2@db1", "not followed by a variable's name"),
    ] {
        assert_refused(source(url), expected);
    }
}

#[test]
fn one_server_may_be_both_sides_only_if_no_table_feeds_itself() {
    let same = |entry: &str| {
        let servers = "source = ['mysql://a@db1', 'mysql://a@localhost']\ntarget = 'mysql://b@127.0.0.1:3306'";
        pipeline(&format!("{servers}\ntables = [{{ {entry} }}]"))
    };
    for entry in ["from = 'a.*'", "from = 'a.t'", "from = 'a.*', to = 'a.old_*'", r"from_regex = 'a\.t.'"] {
        assert_refused(same(entry), "written onto itself");
    }
    for entry in ["from = 'a.*', to = 'b.*'", "from = 'a.t', to = 'a.u'", "from = 'a.x_*', to = 'a.y_*'"] {
        assert_eq!(same(entry).unwrap().source.len(), 2);
    }
}
