//! One QUIC connection, as plain calls: its peer and its end. Error codes cross as bigints.
//! `datagrams.rs`, `streams.rs` and `transmit.rs` have its other methods, and `hub.rs` the frequent ones.

use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use napi::bindgen_prelude::{BigInt, Buffer};
use napi_derive::napi;
use quinn_proto::coding::Codec;
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{ConnectionError, EndpointEvent, VarInt};

use crate::state::{Slot, State};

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
    pub(crate) slot: Rc<Slot>,
}

#[napi]
impl Connection {
    /// What its socket knows it by.
    #[napi]
    pub fn handle(&self) -> Option<u32> {
        self.slot.handle.get().map(|handle| handle.0 as u32)
    }

    /// What the hub knows it by.
    #[napi]
    pub fn number(&self) -> u32 {
        self.slot.number as u32
    }

    #[napi]
    pub fn divert(&self, diverted: bool) {
        self.slot.with(|state| state.diverted = diverted);
    }

    /// While true, every packet and timer is news.
    #[napi]
    pub fn attend(&self, attended: bool) {
        self.slot.with(|state| state.attended = attended);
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
    pub fn detach(&self) {
        self.slot.timer.take();
        if let Some(handle) = self.slot.handle.take() {
            let mut shared = self.slot.shared.borrow_mut();
            shared.connections[handle.0] = None;
            shared.quic.handle_event(handle, EndpointEvent::drained());
        }
    }

    /// Frees the memory now, since the garbage collector cannot see how much there is.
    #[napi(catch_unwind)]
    pub fn release(&self) {
        self.slot.empty();
    }
}
