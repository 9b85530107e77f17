//! The `moqtap-proxy` crate as a baseline: `rust-proxy UPSTREAM_PORT CERT KEY plain|hook|delay DELAY_MS`.
//! Prints its port, then a report for each line of standard input, and exits when that ends.

use std::error::Error;
use std::io::stdin;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use moqtap_codec::dispatch::AnyDatagramHeader;
use moqtap_proxy::action::{Action, Interest};
use moqtap_proxy::event::SessionId;
use moqtap_proxy::hook::{FrameCtx, NoOpHook, ObjectCtx, ProxyHook};
use moqtap_proxy::listener::{AcceptedConn, Listener, ListenerConfig};
use moqtap_proxy::observer::NoOpProxyObserver;
use moqtap_proxy::session::{ProxySession, ProxySessionConfig};
use moqtap_proxy::transport::TransportProfile;
use quinn::{AsyncUdpSocket, Runtime, TokioRuntime};
use rustls_pki_types::{pem::PemObject, CertificateDer, PrivateKeyDer};
use socket2::{Domain, Socket, Type};

static OBJECTS: AtomicU64 = AtomicU64::new(0);
static NEWEST_SESSION: Mutex<Option<Arc<ProxySession>>> = Mutex::new(None);

/// Passes every object and datagram, after a delay if it has one.
struct Passing(Option<Duration>);

impl Passing {
    fn answer(&self) -> Action {
        OBJECTS.fetch_add(1, Relaxed);
        self.0.map_or(Action::Pass, |delay| Action::Pass.delayed(delay))
    }
}

impl ProxyHook for Passing {
    fn interest(&self) -> Interest {
        Interest::OBJECTS | Interest::DATAGRAMS
    }
    fn on_object(&self, _: &ObjectCtx<'_>, _: &[u8]) -> Action {
        self.answer()
    }
    fn on_datagram(&self, _: &FrameCtx<'_>, _: Option<&AnyDatagramHeader>, _: &[u8]) -> Action {
        self.answer()
    }
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// The windows and stream limits that the other proxy has by default.
fn profile() -> Option<TransportProfile> {
    let mut profile = TransportProfile::default();
    profile.max_concurrent_uni_streams = Some(4096);
    profile.max_concurrent_bidi_streams = Some(4096);
    profile.stream_receive_window = Some(1 << 20);
    profile.receive_window = Some(64 << 20);
    profile.send_window = Some(64 << 20);
    Some(profile)
}

/// A socket with kernel buffers as large as the other proxy's, so that a burst costs it no more losses.
fn socket() -> std::io::Result<Arc<dyn AsyncUdpSocket>> {
    let socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
    socket.set_recv_buffer_size(4 << 20)?;
    socket.set_send_buffer_size(4 << 20)?;
    socket.bind(&loopback(0).into())?;
    TokioRuntime.wrap_udp_socket(socket.into())
}

fn report_on_request() {
    for _ in stdin().lines() {
        let newest = NEWEST_SESSION.lock().ok().and_then(|session| session.clone());
        let lateness = newest.map(|session| session.counters().release_errors).unwrap_or_default();
        let (p50, p95) = (lateness.p50_ns as f64 / 1e6, lateness.p95_ns as f64 / 1e6);
        println!(r#"{{"objects":{},"p50":{p50},"p95":{p95}}}"#, OBJECTS.load(Relaxed));
    }
    std::process::exit(0);
}

async fn serve(arguments: Vec<String>) -> Result<(), Box<dyn Error>> {
    let [upstream_port, cert, key, mode, delay_ms] = &arguments[..] else { return Err("give five arguments".into()) };
    let hook: Arc<dyn ProxyHook> = match mode.as_str() {
        "plain" => Arc::new(NoOpHook),
        "hook" => Arc::new(Passing(None)),
        "delay" => Arc::new(Passing(Some(Duration::from_secs_f64(delay_ms.parse::<f64>()? / 1000.0)))),
        _ => return Err(format!("there is no mode {mode}").into()),
    };
    let config = ListenerConfig {
        bind_addr: loopback(0),
        cert_chain: vec![CertificateDer::from_pem_file(cert)?],
        key_der: PrivateKeyDer::from_pem_file(key)?,
        transport_config: None,
        transport_profile: profile(),
        installer: None,
    };
    let listener = Listener::bind_with_socket(config, socket()?)?;
    println!("{}", listener.local_addr()?.port());
    std::thread::spawn(report_on_request);

    // The crate's own accept loop would hide the sessions, and so their lateness.
    for id in 1.. {
        let AcceptedConn::Quic { conn, alpn } = listener.accept().await?;
        let config = ProxySessionConfig {
            upstream_addr: loopback(upstream_port.parse()?).to_string(),
            skip_upstream_cert_verify: true,
            upstream_transport_profile: profile(),
            upstream_socket: Some(socket()?),
            ..Default::default()
        };
        let observer = Arc::new(NoOpProxyObserver);
        let session = ProxySession::new(SessionId(id), config, alpn, observer, hook.clone(), Default::default());
        let session = Arc::new(session);
        *NEWEST_SESSION.lock()? = Some(session.clone());
        tokio::spawn(async move { session.run(conn).await });
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    // One thread costs it about 15% less CPU time than tokio's default, and no latency.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(serve(std::env::args().skip(1).collect()))
}
