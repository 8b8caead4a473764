//! Whom a connection trusts, and how it proves who it is.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::settings::{Certificates, Settings};

pub(crate) fn connector(settings: &Settings) -> Result<MakeRustlsConnect, String> {
    let provider = Arc::new(default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    if settings.config.get_ssl_mode() == SslMode::Disable {
        let unused = builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth();
        return Ok(MakeRustlsConnect::new(unused));
    }
    let Certificates { roots, own, own_key } = &settings.certificates;
    let trusted = match roots {
        Some(file) => certificates_in(file, "sslrootcert")?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(trusted.iter().cloned());
    let usual = WebPkiServerVerifier::builder_with_provider(store.into(), provider).build();
    let usual =
        usual.map_err(|_| "there is no root certificate to trust: name a file of them with `sslrootcert`")?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier { usual, trusted }));
    let mut config = match (own, own_key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(own), Some(key)) => {
            // The parser's own error may quote a line of the key.
            let key = PrivateKeyDer::from_pem_file(key)
                .map_err(|_| format!("`sslkey` {} cannot be read as a private key in PEM", key.display()))?;
            let config = builder.with_client_auth_cert(certificates_in(own, "sslcert")?, key);
            config.map_err(|error| format!("`sslcert` and `sslkey` cannot be used: {error}"))?
        }
        _ => return Err("`sslcert` and `sslkey` have to be given together".into()),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn certificates_in(file: &Path, parameter: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let name = format!("`{parameter}` {}", file.display());
    let text = std::fs::read(file).map_err(|error| format!("{name} cannot be read: {error}"))?;
    let found = CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| format!("{name} is not a certificate in PEM"))
}

/// The usual checks, and one more way to pass them. A certificate that `openssl req -x509` has made says that it
/// is an authority, which webpki refuses in a server. It is accepted if it is itself among the trusted ones.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(certificate, intermediates, name, ocsp_response, now) {
            // webpki has checked the dates by then. rustls has no name of its own for this fault.
            Err(Error::InvalidCertificate(CertificateError::Other(fault)))
                if format!("{fault:?}").contains("CaUsedAsEndEntity") =>
            {
                if !self.trusted.contains(certificate) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
