//! One UDP socket, and the routing of its packets to connections.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use bytes::BytesMut;
use napi::{bindgen_prelude::Buffer, Env, JsFunction, Result};
use napi_derive::napi;
use quinn_proto::{ConnectionHandle, DatagramEvent, EcnCodepoint, EndpointConfig};

use crate::config::{self, Settings};
use crate::connection::Connection;
use crate::socket::{Route, Socket};
use crate::state::Slot;
use crate::trust::Trust;
use crate::{js_error, watch::Watch, Out};

/// In the result of `receive`, beside connection handles.
const PACKETS_WAITING: i32 = -1;
const PORT_CLOSED: i32 = -2;

/// A packet for JavaScript: the first of a new client, which has no `handle`, or any of a diverted connection.
#[napi(object)]
pub struct Packet {
    pub handle: Option<u32>,
    pub route: String,
    pub bytes: Buffer,
}

impl Packet {
    pub(crate) fn new(handle: Option<ConnectionHandle>, route: Route, bytes: &[u8]) -> Self {
        Self { handle: handle.map(|handle| handle.0 as u32), route: route.text(), bytes: bytes.to_vec().into() }
    }
}

/// What an endpoint shares with its connections.
pub(crate) struct Shared {
    pub quic: quinn_proto::Endpoint,
    pub connections: HashMap<ConnectionHandle, Rc<Slot>>,
    pub open: Option<(Watch, Rc<Socket>)>,
    pub packets: Vec<Packet>,
    pub buffer: Vec<u8>,
}

impl Shared {
    pub fn socket(&self) -> Option<Rc<Socket>> {
        self.open.as_ref().map(|(_, socket)| socket.clone())
    }

    /// Answers at once what belongs to no connection. The client's retry makes up for a lost answer.
    fn respond(&self, response: &quinn_proto::Transmit) {
        if let Some(socket) = self.socket() {
            let _ = socket.send_segments(response, &self.buffer[..response.size]);
        }
    }

    fn route(
        &mut self,
        now: Instant,
        route: Route,
        ecn: Option<EcnCodepoint>,
        data: BytesMut,
    ) -> Option<DatagramEvent> {
        self.buffer.clear();
        let handle = AssertUnwindSafe(|| self.quic.handle(now, route.remote, route.local, ecn, data, &mut self.buffer));
        match catch_unwind(handle).ok()?? {
            DatagramEvent::Response(response) => self.respond(&response),
            event => return Some(event),
        }
        None
    }

    fn diverts(&self, handle: ConnectionHandle) -> bool {
        self.connections.get(&handle).and_then(|slot| slot.with(|state| state.diverted)) == Some(true)
    }

    fn deliver(&self, handle: ConnectionHandle, event: quinn_proto::ConnectionEvent) {
        if let Some(slot) = self.connections.get(&handle) {
            slot.with(|state| state.quic.handle_event(event));
        }
    }
}

#[napi]
pub struct Endpoint {
    shared: Rc<RefCell<Shared>>,
    tls: Option<rustls::ServerConfig>,
}

#[napi]
impl Endpoint {
    /// An error from the operating system begins with its kind, such as "AddrInUse".
    #[napi(constructor, catch_unwind)]
    pub fn new(env: Env, address: String, readable: JsFunction) -> Result<Self> {
        let socket = Socket::bind(address.parse().map_err(js_error)?)
            .map_err(|error| js_error(format!("{:?}: {error}", error.kind())))?;
        let mut config = EndpointConfig::default();
        config.supported_versions(vec![1]);
        let shared = Shared {
            quic: quinn_proto::Endpoint::new(Arc::new(config), None, !socket.may_fragment(), None),
            connections: HashMap::new(),
            open: Some((Watch::start(env, &socket.udp, readable)?, Rc::new(socket))),
            packets: Vec::new(),
            buffer: Vec::new(),
        };
        Ok(Self { shared: Rc::new(RefCell::new(shared)), tls: None })
    }

    fn socket(&self) -> Result<Rc<Socket>> {
        self.shared.borrow().socket().ok_or_else(|| js_error("the socket is closed"))
    }

    #[napi(catch_unwind)]
    pub fn port(&self) -> Result<u16> {
        Ok(self.socket()?.udp.local_addr()?.port())
    }

    #[napi(catch_unwind)]
    pub fn serve(&mut self, cert: String, key: String) -> Result<()> {
        let tls = config::server_tls(&cert, &key)?;
        self.shared.borrow_mut().quic.set_server_config(Some(config::server(tls.clone(), None)?));
        self.tls = Some(tls);
        Ok(())
    }

    /// Only a connected socket hears that a port is closed. Other systems refuse addressed writes on one.
    #[napi(catch_unwind)]
    pub fn aim(&self, address: String) -> Result<()> {
        if cfg!(target_os = "linux") {
            self.socket()?.udp.connect(address.parse::<SocketAddr>().map_err(js_error)?)?;
        }
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn connect(&self, address: String, name: String, trust: Trust, settings: Settings) -> Result<Connection> {
        let (config, remote) = (config::client(trust, &settings)?, address.parse().map_err(js_error)?);
        let connected = self.shared.borrow_mut().quic.connect(Instant::now(), config, remote, &name);
        Ok(Connection::new(&self.shared, connected.map_err(js_error)?, &settings))
    }

    /// Starts a connection from a packet that `receive` handed out with no handle.
    #[napi(catch_unwind)]
    pub fn accept(&self, route: String, packet: &[u8], settings: Settings) -> Result<Connection> {
        let config = config::server(self.tls.clone().ok_or_else(|| js_error("not a server"))?, Some(&settings))?;
        let now = Instant::now();
        let accepted = {
            let shared = &mut *self.shared.borrow_mut();
            let Some(DatagramEvent::NewConnection(incoming)) =
                shared.route(now, Route::parse(&route)?, None, packet.into())
            else {
                return Err(js_error("its first packet starts no connection"));
            };
            shared.quic.accept(incoming, now, &mut shared.buffer, Some(config)).map_err(|error| {
                error.response.inspect(|response| shared.respond(response));
                js_error(error.cause)
            })?
        };
        Ok(Connection::new(&self.shared, accepted, &settings))
    }

    /// Reads a batch from the socket, lists in `out` the connections that it touched, and returns their number.
    #[napi(catch_unwind)]
    pub fn receive(&self, out: Out<i32>) -> u32 {
        let shared = &mut *self.shared.borrow_mut();
        let Some(socket) = shared.socket() else { return 0 };
        let now = Instant::now();
        let mut touched = Vec::new();
        let outcome = socket.receive(|meta, bytes| {
            let route = Route { remote: meta.addr, local: meta.dst_ip };
            let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
            // Each packet gets its own copy: quinn keeps views of unread data, and one would pin the whole batch.
            for packet in bytes.chunks(meta.stride.max(1)) {
                match shared.route(now, route, ecn, packet.into()) {
                    Some(DatagramEvent::ConnectionEvent(handle, _)) if shared.diverts(handle) => {
                        shared.packets.push(Packet::new(Some(handle), route, packet));
                    }
                    Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                        shared.deliver(handle, event);
                        if touched.last() != Some(&(handle.0 as i32)) {
                            touched.push(handle.0 as i32);
                        }
                    }
                    Some(DatagramEvent::NewConnection(incoming)) => {
                        shared.quic.ignore(incoming);
                        shared.packets.push(Packet::new(None, route, packet));
                    }
                    _ => {}
                }
            }
        });
        if !shared.packets.is_empty() {
            touched.push(PACKETS_WAITING);
        }
        if outcome.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
            touched.push(PORT_CLOSED);
        }
        out.iter_mut().zip(touched).map(|(place, handle)| *place = handle).count() as u32
    }

    #[napi(catch_unwind)]
    pub fn take_packets(&self) -> Vec<Packet> {
        std::mem::take(&mut self.shared.borrow_mut().packets)
    }

    /// Gives a connection a packet that JavaScript held.
    #[napi(catch_unwind)]
    pub fn inject(&self, route: String, packet: &[u8]) -> Result<()> {
        let shared = &mut *self.shared.borrow_mut();
        match shared.route(Instant::now(), Route::parse(&route)?, None, packet.into()) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => shared.deliver(handle, event),
            Some(DatagramEvent::NewConnection(incoming)) => shared.quic.ignore(incoming),
            _ => {}
        }
        Ok(())
    }

    /// A packet that cannot be sent is lost, as on any network.
    #[napi(catch_unwind)]
    pub fn send(&self, route: String, packet: &[u8]) -> Result<()> {
        if let Some(socket) = self.shared.borrow().socket() {
            let _ = socket.send(&Route::parse(&route)?.carry(packet));
        }
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        let mut shared = self.shared.borrow_mut();
        shared.open = None;
        shared.buffer = Vec::new();
    }
}
