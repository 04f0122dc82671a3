//! Every `ssl-mode`. A server with a signed certificate refuses plain connections, so success there proves TLS.

use std::sync::Arc;

use anyhow::{Context, Result};
use testbed::{Options, Server, Tls};

use crate::harness::{Config, Scenario, TABLES, servers};

/// Tries each query string with `server` as the source, and then as the target.
fn expect(server: &Arc<Server>, replicates: &[&str], refused: &[&str]) -> Result<()> {
    let as_source = Scenario::between(server.clone(), servers::target(), TABLES)?;
    expect_on(&as_source, |config| &mut config.sources[0], replicates, refused).context("as the source")?;
    let as_target = Scenario::between(servers::source(), server.clone(), TABLES)?;
    expect_on(&as_target, |config| &mut config.target, replicates, refused).context("as the target")
}

fn expect_on(
    scenario: &Scenario,
    url: fn(&mut Config) -> &mut String,
    replicates: &[&str],
    refused: &[&str],
) -> Result<()> {
    let configure = |query| scenario.configure(|config| *url(config) += &format!("?{query}"));
    configure(replicates[0])?;
    scenario.catch_up()?;
    for (id, &query) in (1..).zip(replicates) {
        configure(query)?;
        scenario.insert(id)?;
        scenario.catches_up_exactly().with_context(|| format!("with {query}"))?;
    }
    for &query in refused {
        configure(query)?;
        let check = scenario.lontra.run(&["check"])?.exit_code(1).with_context(|| format!("with {query}"))?;
        let said = check.to_string().to_lowercase();
        assert!(["tls", "ssl", "certificate"].iter().any(|word| said.contains(word)), "with {query}, lontra {check}");
    }
    Ok(())
}

fn server(tls: Tls) -> Result<Arc<Server>> {
    servers::own(Options { tls, ..Options::default() })
}

fn verify(mode: &str, server: &Server) -> String {
    format!("ssl-mode={mode}&ssl-ca={}", server.authority().display())
}

#[test]
fn each_mode_checks_as_much_of_the_certificate_as_it_promises() -> Result<()> {
    let (right, misnamed) = (server(Tls::SignedFor("IP:127.0.0.1"))?, server(Tls::SignedFor("DNS:db.invalid"))?);
    expect(
        &right,
        &["ssl-mode=PREFERRED", "ssl-mode=REQUIRED", &verify("VERIFY_CA", &right), &verify("VERIFY_IDENTITY", &right)],
        &["ssl-mode=DISABLED", &verify("VERIFY_CA", &misnamed), &verify("VERIFY_IDENTITY", &misnamed)],
    )?;
    expect(&misnamed, &[&verify("VERIFY_CA", &misnamed)], &[&verify("VERIFY_IDENTITY", &misnamed)])
}

#[test]
fn only_disabled_and_preferred_accept_a_server_without_tls() -> Result<()> {
    expect(&server(Tls::Off)?, &["ssl-mode=DISABLED", "ssl-mode=PREFERRED"], &["ssl-mode=REQUIRED"])
}

#[test]
fn the_certificate_that_mysql_makes_for_itself_is_verified_by_its_own_authority() -> Result<()> {
    let scenario = Scenario::shared(TABLES)?;
    let own = format!("ssl-mode=VERIFY_CA&ssl-ca={}", scenario.source.data_dir().join("ca.pem").display());
    expect_on(&scenario, |config| &mut config.sources[0], &["ssl-mode=REQUIRED", &own], &[])
}
