//! Builds quinn's and rustls's configuration from plain options.

use std::sync::Arc;
use std::time::Duration;

use napi::{bindgen_prelude::Buffer, Result};
use napi_derive::napi;
use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{ClientConfig, MtuDiscoveryConfig, ServerConfig, TransportConfig, VarInt};
use rustls::pki_types::{pem::PemObject, PrivateKeyDer};
use rustls::{crypto::CryptoProvider, version::TLS13, KeyLogFile};

use crate::trust::{certificates, Trust, Verifier};
use crate::{congestion, js_error};

/// The UDP payload of an Ethernet frame over IPv6. MTU discovery goes no further.
pub const LARGEST_PACKET: u16 = 1452;
/// A burst of loss can look like a smaller MTU. Large datagrams cannot leave until the path is probed again.
const PROBE_AGAIN_AFTER: Duration = Duration::from_millis(500);

/// What one connection offers and allows.
#[napi(object)]
pub struct Settings {
    pub alpn: Vec<Buffer>,
    pub max_uni_streams: u32,
    pub max_bidi_streams: u32,
    pub stream_window: u32,
    pub largest_stream_window: u32,
    pub connection_window: u32,
    pub idle_timeout_ms: u32,
    pub keep_alive_ms: u32,
}

impl Settings {
    fn alpn(&self) -> Vec<Vec<u8>> {
        self.alpn.iter().map(|protocol| protocol.to_vec()).collect()
    }

    fn transport(&self) -> Arc<TransportConfig> {
        let mut discovery = MtuDiscoveryConfig::default();
        discovery.upper_bound(LARGEST_PACKET).black_hole_cooldown(PROBE_AGAIN_AFTER);
        let mut config = TransportConfig::default();
        config
            .mtu_discovery_config(Some(discovery))
            .max_concurrent_uni_streams(self.max_uni_streams.into())
            .max_concurrent_bidi_streams(self.max_bidi_streams.into())
            .stream_receive_window(self.stream_window.into())
            .receive_window(self.connection_window.into())
            .send_window(64 << 20)
            .max_idle_timeout(Some(VarInt::from(self.idle_timeout_ms).into()))
            .keep_alive_interval((self.keep_alive_ms > 0).then(|| Duration::from_millis(self.keep_alive_ms.into())))
            .initial_rtt(Duration::from_millis(100))
            .congestion_controller_factory(Arc::new(congestion::Factory));
        Arc::new(config)
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds quickly with only a C compiler")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn server_tls(cert: &str, key: &str) -> Result<rustls::ServerConfig> {
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| js_error("the key is no PEM private key"))?;
    let mut tls = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&TLS13])
        .map_err(js_error)?
        .with_no_client_auth()
        .with_single_cert(certificates(cert)?, key)
        .map_err(js_error)?;
    tls.key_log = Arc::new(KeyLogFile::new());
    // Without resumption no client sends early data, which would arrive before its protocol is chosen.
    tls.send_tls13_tickets = 0;
    Ok(tls)
}

pub fn server(mut tls: rustls::ServerConfig, settings: Option<&Settings>) -> Result<Arc<ServerConfig>> {
    tls.alpn_protocols = settings.map(Settings::alpn).unwrap_or_default();
    let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).map_err(js_error)?));
    config.transport_config(settings.map(Settings::transport).unwrap_or_default());
    Ok(Arc::new(config))
}

pub fn client(trust: Trust, settings: &Settings) -> Result<ClientConfig> {
    let provider = provider();
    let verifier = Verifier::new(trust, provider.signature_verification_algorithms)?;
    let mut tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&TLS13])
        .map_err(js_error)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    tls.key_log = Arc::new(KeyLogFile::new());
    tls.alpn_protocols = settings.alpn();
    let mut config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).map_err(js_error)?));
    config.transport_config(settings.transport());
    Ok(config)
}
