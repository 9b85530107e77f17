//! Judges a server's certificate.

use std::sync::{Arc, OnceLock};

use napi_derive::napi;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature, WebPkiSupportedAlgorithms};
use rustls::pki_types::{pem::PemObject, CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme};

use crate::js_error;

/// `kind` is "system", "ca" (with `pem`), "hash" (with `sha256`) or "insecure".
#[napi(object)]
pub struct Trust {
    pub kind: String,
    pub pem: Option<String>,
    pub sha256: Option<String>,
}

#[derive(Debug)]
enum Rule {
    Roots(Arc<RootCertStore>, Vec<CertificateDer<'static>>),
    Hash(String),
    Anything,
}

#[derive(Debug)]
pub struct Verifier(Rule, WebPkiSupportedAlgorithms);

pub fn certificates(pem: &str) -> napi::Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(js_error("it holds no valid PEM certificate")),
    }
}

fn store(roots: Vec<CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    Arc::new(store)
}

impl Verifier {
    pub fn new(trust: Trust, algorithms: WebPkiSupportedAlgorithms) -> napi::Result<Self> {
        static SYSTEM: OnceLock<Arc<RootCertStore>> = OnceLock::new();
        let rule = match trust.kind.as_str() {
            "insecure" => Rule::Anything,
            "hash" => Rule::Hash(trust.sha256.unwrap_or_default()),
            "ca" => {
                let given = certificates(&trust.pem.unwrap_or_default())?;
                Rule::Roots(store(given.clone()), given)
            }
            _ => Rule::Roots(
                SYSTEM.get_or_init(|| store(rustls_native_certs::load_native_certs().certs)).clone(),
                vec![],
            ),
        };
        Ok(Self(rule, algorithms))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.0 {
            Rule::Anything => {}
            Rule::Hash(wanted) => {
                let digest = ring::digest::digest(&ring::digest::SHA256, leaf);
                let actual: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
                if actual != *wanted {
                    let cause = std::io::Error::other(format!("its SHA-256 hash is {actual}"));
                    return Err(CertificateError::Other(OtherError(Arc::new(cause))).into());
                }
            }
            Rule::Roots(roots, given) => {
                let parsed = ParsedCertificate::try_from(leaf)?;
                match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.1.all) {
                    // `openssl req -x509` marks a self-signed leaf as a CA, which webpki rejects after checking dates.
                    Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                        if given.contains(leaf) && cause.to_string() == "CaUsedAsEndEntity" => {}
                    verdict => verdict?,
                }
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signed, &self.1)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signed, &self.1)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}
