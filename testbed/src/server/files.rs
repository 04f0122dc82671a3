//! What a server needs on disk before it starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Flavor;
use crate::{cached, run, tools};

/// A server refuses to run as root unless told to, and ignores the option under any other user.
pub const ANY_USER: &str = "--user=root";

/// An empty data folder. Initialising one takes several times as long as copying it.
pub fn template(flavor: Flavor) -> Result<PathBuf> {
    let mut server = tools::server(flavor)?;
    let banner = run(tools::server(flavor)?.arg("--version"))?;
    let version = banner.split_whitespace().skip_while(|word| *word != "Ver").nth(1).unwrap_or_default();
    cached(&format!("templates/{version}"), |folder| {
        let data = format!("--datadir={}", folder.display());
        if flavor == Flavor::MariaDb {
            let plain = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"];
            run(tools::mariadb_installer()?.arg(data).args(plain).arg("--innodb-log-file-size=32M"))?;
        } else {
            run(server.args(["--no-defaults", "--initialize-insecure", ANY_USER, &data]))?;
        }
        Ok(())
    })
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    run(Command::new("cp").arg("-R").args([from, to]))?;
    Ok(())
}

/// Copies a data folder without the file that holds its server's UUID.
pub fn clone_data(from: &Path, to: &Path) -> Result<()> {
    copy_folder(from, to)?;
    let identity = to.join("auto.cnf");
    if identity.exists() {
        fs::remove_file(identity)?;
    }
    Ok(())
}

/// Writes `ca.pem`, and the `cert.pem` and `key.pem` that it vouches for under `name`.
pub fn issue_certificate(folder: &Path, name: &str) -> Result<()> {
    let issue = |args: &[&str]| {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -config /dev/null";
        run(tools::openssl()?.current_dir(folder).args(request.split(' ')).args(args))
    };
    let authority = ["-subj", "/CN=testbed authority", "-addext", "basicConstraints=critical,CA:TRUE"];
    issue(&[&authority[..], &["-keyout", "ca-key.pem", "-out", "ca.pem"]].concat())?;
    let subject = ["-subj", "/CN=testbed server", "-addext", &format!("subjectAltName={name}")];
    let files = ["-CA", "ca.pem", "-CAkey", "ca-key.pem", "-keyout", "key.pem", "-out", "cert.pem"];
    issue(&[&subject[..], &files].concat())?;
    Ok(())
}
