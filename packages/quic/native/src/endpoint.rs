//! One UDP socket, and the routing of its packets to connections.

use std::cell::RefCell;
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
use crate::drive::on_readable;
use crate::hub::{Board, Hub};
use crate::js_error;
use crate::socket::{Route, Socket};
use crate::state::Slot;
use crate::trust::Trust;
use crate::watch::{Callback, Watch};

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

pub(crate) struct Open {
    _watch: Watch,
    socket: Rc<Socket>,
    /// Tells JavaScript to look at the hub's list of what was stirred.
    pub callback: Rc<Callback>,
}

/// What an endpoint shares with its connections.
pub(crate) struct Shared {
    pub board: Rc<Board>,
    pub quic: quinn_proto::Endpoint,
    /// By handle. quinn gives out the numbers of ended connections again.
    pub connections: Vec<Option<Rc<Slot>>>,
    pub open: Option<Open>,
    pub packets: Vec<Packet>,
    pub buffer: Vec<u8>,
    /// Empty between turns, and kept for their memory.
    pub lists: (Vec<Rc<Slot>>, Vec<i32>),
}

impl Shared {
    pub fn socket(&self) -> Option<Rc<Socket>> {
        self.open.as_ref().map(|open| open.socket.clone())
    }

    /// Answers at once what belongs to no connection. The client's retry makes up for a lost answer.
    fn respond(&self, response: &quinn_proto::Transmit) {
        if let Some(socket) = self.socket() {
            let _ = socket.send_segments(response, &self.buffer[..response.size]);
        }
    }

    pub fn route(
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

    pub fn slot(&self, handle: ConnectionHandle) -> Option<&Rc<Slot>> {
        self.connections.get(handle.0)?.as_ref()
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
    pub fn new(env: Env, hub: &Hub, address: String, stirred: JsFunction) -> Result<Self> {
        let socket = Socket::bind(address.parse().map_err(js_error)?)
            .map_err(|error| js_error(format!("{:?}: {error}", error.kind())))?;
        let mut config = EndpointConfig::default();
        config.supported_versions(vec![1]);
        let shared = Rc::new(RefCell::new(Shared {
            board: hub.board.clone(),
            quic: quinn_proto::Endpoint::new(Arc::new(config), None, !socket.may_fragment(), None),
            connections: Vec::new(),
            open: None,
            packets: Vec::new(),
            buffer: Vec::new(),
            lists: Default::default(),
        }));
        let this = Rc::downgrade(&shared);
        let _watch = Watch::socket(env, &socket.udp, move || this.upgrade().iter().for_each(|it| on_readable(it)))?;
        let callback = Rc::new(Callback::new(env, stirred)?);
        shared.borrow_mut().open = Some(Open { _watch, socket: Rc::new(socket), callback });
        Ok(Self { shared, tls: None })
    }

    fn adopt(&self, env: Env, new: (ConnectionHandle, quinn_proto::Connection), with: &Settings) -> Result<Connection> {
        let index = new.0 .0;
        let slot = Slot::new(env, &self.shared, new, with)?;
        let connections = &mut self.shared.borrow_mut().connections;
        connections.resize(connections.len().max(index + 1), None);
        connections[index] = Some(slot.clone());
        Ok(Connection { slot })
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
    pub fn connect(
        &self,
        env: Env,
        address: String,
        name: String,
        trust: Trust,
        settings: Settings,
    ) -> Result<Connection> {
        let (config, remote) = (config::client(trust, &settings)?, address.parse().map_err(js_error)?);
        let connected = self.shared.borrow_mut().quic.connect(Instant::now(), config, remote, &name);
        self.adopt(env, connected.map_err(js_error)?, &settings)
    }

    /// Starts a connection from a packet that was handed out with no handle.
    #[napi(catch_unwind)]
    pub fn accept(&self, env: Env, route: String, packet: &[u8], settings: Settings) -> Result<Connection> {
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
        self.adopt(env, accepted, &settings)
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
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                shared.slot(handle).and_then(|slot| slot.with(|state| state.quic.handle_event(event)));
            }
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
        shared.connections = Vec::new();
        shared.buffer = Vec::new();
    }
}
