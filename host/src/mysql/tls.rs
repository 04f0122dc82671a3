//! What each `ssl-mode` checks, for the driver's connections and for the binlog link.

use std::sync::Arc;

use mysql_async::SslOpts;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{self, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::config::{Endpoint, SslMode};
use crate::error::{Error, Result};

pub fn not_offered() -> Error {
    Error::setup("the server does not offer TLS")
        .help("give it a certificate, or accept an unencrypted link with `?ssl-mode=DISABLED` in the URL")
}

fn roots(endpoint: &Endpoint) -> Result<RootCertStore> {
    let Some(path) = &endpoint.ssl_ca else {
        return Ok(webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect());
    };
    let unusable = |why: &dyn std::fmt::Display| {
        Error::usage(format!("cannot use {} as `ssl-ca`: {why}", path.display()))
            .help("name a PEM file with the CA's certificate")
    };
    let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.map_err(|error| unusable(&error))?);
    if roots.is_empty() { Err(unusable(&"it holds no certificate")) } else { Ok(roots) }
}

pub fn driver_options(endpoint: &Endpoint) -> Result<Option<SslOpts>> {
    let trusting = || -> Result<SslOpts> {
        roots(endpoint)?;
        let files = endpoint.ssl_ca.iter().map(|path| path.clone().into()).collect();
        Ok(SslOpts::default().with_root_certs(files).with_disable_built_in_roots(endpoint.ssl_ca.is_some()))
    };
    Ok(match endpoint.ssl_mode {
        SslMode::Disabled => None,
        SslMode::Preferred | SslMode::Required => Some(SslOpts::default().with_danger_accept_invalid_certs(true)),
        // The driver forgives a wrong name by finding this word in the error's text, where rustls no longer puts
        // it. The text does quote the expected name, and only once the chain has been verified.
        SslMode::VerifyCa => Some(
            trusting()?
                .with_danger_skip_domain_validation(true)
                .with_danger_tls_hostname_override(Some("NotValidForName")),
        ),
        SslMode::VerifyIdentity => Some(trusting()?),
    })
}

pub fn connector(endpoint: &Endpoint) -> Result<TlsConnector> {
    let checks_name = matches!(endpoint.ssl_mode, SslMode::VerifyIdentity);
    let checks_chain = checks_name || matches!(endpoint.ssl_mode, SslMode::VerifyCa);
    #[expect(deprecated, reason = "the driver uses the same provider, and the alternative is a large C build")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier {
        roots: checks_chain.then(|| roots(endpoint)).transpose()?,
        checks_name,
        algorithms: provider.signature_verification_algorithms,
    };
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config
        .map_err(|error| Error::setup(format!("TLS failed: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(Arc::new(config.with_no_client_auth()).into())
}

#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let certificate = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&certificate, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
