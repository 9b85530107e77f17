//! One QUIC connection, as plain calls: its events, its peer and its end. Error codes cross as bigints.
//! `datagrams.rs`, `streams.rs` and `transmit.rs` have its other methods.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use napi::bindgen_prelude::{BigInt, Buffer};
use napi_derive::napi;
use quinn_proto::coding::Codec;
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{ConnectionError, ConnectionHandle, EndpointEvent, VarInt};

use crate::config::Settings;
use crate::endpoint::Shared;
use crate::state::{record, Kind, Slot, State};
use crate::Out;

/// The transport parameter's ID (RFC 9000, 18.2).
const MAX_IDLE_TIMEOUT: u64 = 1;

pub(crate) fn varint(code: BigInt) -> VarInt {
    VarInt::from_u64(code.words.first().copied().unwrap_or(0)).unwrap_or(VarInt::MAX)
}

/// Why a connection ended. `kind` is "application" or "peer" for the peer's close, "local", "timeout" or "other".
#[napi(object)]
pub struct Loss {
    pub kind: String,
    pub code: BigInt,
    pub reason: Buffer,
}

#[napi(object)]
#[derive(Default)]
pub struct Stats {
    pub rtt_ms: f64,
    pub sent_packets: f64,
    pub lost_packets: f64,
}

#[napi]
pub struct Connection {
    pub(crate) shared: Rc<RefCell<Shared>>,
    pub(crate) slot: Rc<Slot>,
    pub(crate) handle: Option<ConnectionHandle>,
}

#[napi]
impl Connection {
    pub(crate) fn new(
        shared: &Rc<RefCell<Shared>>,
        (handle, quic): (ConnectionHandle, quinn_proto::Connection),
        settings: &Settings,
    ) -> Self {
        let slot = Rc::new(Slot::new(quic, settings));
        shared.borrow_mut().connections.insert(handle, slot.clone());
        Self { shared: shared.clone(), slot, handle: Some(handle) }
    }

    #[napi]
    pub fn handle(&self) -> Option<u32> {
        self.handle.map(|handle| handle.0 as u32)
    }

    #[napi]
    pub fn divert(&self, diverted: bool) {
        self.slot.with(|state| state.diverted = diverted);
    }

    /// Runs due timers, then fills `out` with events of four numbers each and returns how many.
    #[napi]
    pub fn poll(&self, out: Out<f64>) -> u32 {
        let (places, _) = out.as_chunks_mut::<4>();
        let mut count = 0;
        let drained = self.slot.with(|state| {
            state.quic.handle_timeout(Instant::now());
            while let (Some(event), Some(handle)) = (state.quic.poll_endpoint_events(), self.handle) {
                // `detach` reports the drain, so that the handle is not reused while JavaScript still knows it.
                if !event.is_drained() {
                    let reply = self.shared.borrow_mut().quic.handle_event(handle, event);
                    reply.into_iter().for_each(|reply| state.quic.handle_event(reply));
                }
            }
            while count < places.len() {
                let Some(event) = state.next_event() else { break };
                let repeated = event[0] == f64::from(Kind::Readable as u8) && places[..count].last() == Some(&event);
                if !repeated {
                    places[count] = event;
                    count += 1;
                }
            }
            state.quic.is_drained()
        });
        if drained.unwrap_or(true) && count < places.len() {
            places[count] = record(Kind::Drained, 0u8, 0);
            count += 1;
        }
        count as u32
    }

    /// Until then a client's close may reach the server without its code.
    #[napi]
    pub fn handshake_confirmed(&self) -> bool {
        let confirmed =
            |state: &mut State| state.quic.side().is_server() || state.quic.stats().frame_rx.handshake_done > 0;
        self.slot.with(confirmed).unwrap_or(true)
    }

    /// One of the peer's transport parameters that is a number. quinn shows them only in their wire form.
    pub(crate) fn peer_parameter(&self, wanted: u64) -> Option<u64> {
        let mut encoded = Vec::new();
        self.slot.with(|state| state.quic.crypto_session().transport_parameters())?.ok()??.write(&mut encoded);
        let mut rest = &encoded[..];
        loop {
            let (id, length) = (VarInt::decode(&mut rest).ok()?, VarInt::decode(&mut rest).ok()?);
            if id.into_inner() == wanted {
                return Some(VarInt::decode(&mut rest).ok()?.into_inner());
            }
            rest = rest.get(length.into_inner() as usize..)?;
        }
    }

    /// What the peer announced, if anything.
    #[napi]
    pub fn peer_idle_timeout_ms(&self) -> Option<f64> {
        self.peer_parameter(MAX_IDLE_TIMEOUT).map(|ms| ms as f64)
    }

    #[napi]
    pub fn ping(&self) {
        self.slot.with(|state| state.quic.ping());
    }

    #[napi]
    pub fn alpn(&self) -> Option<Buffer> {
        let data = self.slot.with(|state| state.quic.crypto_session().handshake_data())??;
        Some(data.downcast::<HandshakeData>().ok()?.protocol?.into())
    }

    #[napi]
    pub fn stats(&self) -> Stats {
        let path = self.slot.with(|state| state.quic.stats().path).unwrap_or_default();
        Stats {
            rtt_ms: path.rtt.as_secs_f64() * 1000.0,
            sent_packets: path.sent_packets as f64,
            lost_packets: path.lost_packets as f64,
        }
    }

    #[napi]
    pub fn loss(&self) -> Loss {
        let (kind, code, reason): (_, u64, Vec<u8>) = match self.slot.with(|state| state.loss.clone()).flatten() {
            Some(ConnectionError::ApplicationClosed(close)) => {
                ("application", close.error_code.into(), close.reason.into())
            }
            Some(ConnectionError::ConnectionClosed(close)) => {
                ("peer", close.error_code.into(), close.to_string().into())
            }
            Some(ConnectionError::TransportError(error)) => ("local", error.code.into(), error.to_string().into()),
            Some(ConnectionError::TimedOut) => ("timeout", 0, Vec::new()),
            Some(other) => ("other", 0, other.to_string().into()),
            None => ("other", 0, "an internal error in the QUIC stack".into()),
        };
        Loss { kind: kind.into(), code: code.into(), reason: reason.into() }
    }

    #[napi]
    pub fn close(&self, code: BigInt, reason: &[u8]) {
        self.slot.with(|state| state.quic.close(Instant::now(), varint(code), Bytes::copy_from_slice(reason)));
    }

    /// Takes the connection off its socket. What it has received can still be read.
    #[napi(catch_unwind)]
    pub fn detach(&mut self) {
        if let Some(handle) = self.handle.take() {
            let mut shared = self.shared.borrow_mut();
            shared.connections.remove(&handle);
            shared.quic.handle_event(handle, EndpointEvent::drained());
        }
    }

    /// Frees the memory now, since the garbage collector cannot see how much there is.
    #[napi(catch_unwind)]
    pub fn release(&self) {
        self.slot.empty();
    }
}
