//! One QUIC connection, as plain calls. Stream IDs cross as numbers and error codes as bigints.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use napi::bindgen_prelude::{BigInt, Buffer, Either};
use napi_derive::napi;
use quinn_proto::coding::Codec;
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{
    ConnectionError, ConnectionHandle, Dir, EndpointEvent, Event, ReadError, SendDatagramError, StreamEvent, StreamId,
    Transmit, VarInt,
};

use crate::config::Settings;
use crate::congestion::{next_transmit, Next};
use crate::endpoint::{Packet, Shared};
use crate::socket::{Route, Socket};
use crate::Out;

/// The order is that of `EventKind` in native.ts.
enum Kind {
    Connected,
    Lost,
    Drained,
    Opened,
    Readable,
    Writable,
    Acknowledged,
    Finished,
    Stopped,
    Available,
    Datagram,
}

/// The bits of `Unsent` in native.ts.
const UNSENT_DATA: u8 = 1;
const UNSENT_FRAMES: u8 = 2;
const UNSENT_DATAGRAMS: u8 = 4;

/// QUIC does not retransmit CONNECTION_CLOSE to a silent peer, so one lost packet would lose the code.
const CLOSE_COPIES: usize = 4;

/// The transport parameter's ID (RFC 9000, 18.2).
const MAX_IDLE_TIMEOUT: u64 = 1;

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

/// One write. quinn drops it when the peer has acknowledged it, which is the only sign of that.
struct Segment {
    bytes: Vec<u8>,
    stream: StreamId,
    acknowledged: Arc<Mutex<Vec<StreamId>>>,
}

impl AsRef<[u8]> for Segment {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        let _ = self.acknowledged.lock().map(|mut list| list.push(self.stream));
    }
}

pub(crate) struct State {
    pub quic: quinn_proto::Connection,
    /// Its packets go through JavaScript, both ways.
    pub diverted: bool,
    acknowledged: Arc<Mutex<Vec<StreamId>>>,
    /// Indexed by `Dir`.
    stream_limits: [u32; 2],
    withholding: bool,
    empty_datagram_queue: usize,
    /// What the socket had no room for.
    unsent: Option<(Transmit, Vec<u8>)>,
    loss: Option<ConnectionError>,
}

/// Empty once released, or after a panic in quinn: that ends this connection and nothing else.
pub(crate) struct Slot(RefCell<Option<State>>);

impl Slot {
    pub fn with<T>(&self, action: impl FnOnce(&mut State) -> T) -> Option<T> {
        let mut slot = self.0.try_borrow_mut().ok()?;
        let state = slot.as_mut()?;
        catch_unwind(AssertUnwindSafe(|| action(state))).map_err(|_| *slot = None).ok()
    }
}

fn stream(id: i64) -> StreamId {
    VarInt::from_u64(id as u64).unwrap_or(VarInt::MAX).into()
}

fn varint(code: BigInt) -> VarInt {
    VarInt::from_u64(code.words.first().copied().unwrap_or(0)).unwrap_or(VarInt::MAX)
}

fn record(kind: Kind, stream: impl Into<u64>, code: u64) -> [f64; 4] {
    [f64::from(kind as u8), stream.into() as f64, (code >> 32) as f64, f64::from(code as u32)]
}

impl State {
    fn next_event(&mut self) -> Option<[f64; 4]> {
        if let Some(id) = self.acknowledged.lock().ok()?.pop() {
            return Some(record(Kind::Acknowledged, id, 0));
        }
        loop {
            if let Some(id) = [Dir::Bi, Dir::Uni].into_iter().find_map(|dir| self.quic.streams().accept(dir)) {
                return Some(record(Kind::Opened, id, 0));
            }
            return Some(match self.quic.poll()? {
                Event::Connected => record(Kind::Connected, 0u8, 0),
                Event::DatagramReceived => record(Kind::Datagram, 0u8, 0),
                Event::ConnectionLost { reason } => {
                    self.loss = Some(reason);
                    record(Kind::Lost, 0u8, 0)
                }
                Event::Stream(StreamEvent::Readable { id }) => record(Kind::Readable, id, 0),
                Event::Stream(StreamEvent::Writable { id }) => record(Kind::Writable, id, 0),
                Event::Stream(StreamEvent::Finished { id }) => record(Kind::Finished, id, 0),
                Event::Stream(StreamEvent::Stopped { id, error_code }) => record(Kind::Stopped, id, error_code.into()),
                Event::Stream(StreamEvent::Available { .. }) => record(Kind::Available, 0u8, 0),
                _ => continue,
            });
        }
    }

    /// quinn grants credit in eighths of the limit, which would stall a peer that keeps most of its streams open.
    /// Passing through a limit of zero makes it grant whatever is owed.
    fn grant_stream_credit(&mut self) {
        for dir in [Dir::Bi, Dir::Uni] {
            let limit = self.stream_limits[dir as usize];
            if self.withholding || self.quic.streams().remote_open_streams(dir) > u64::from(limit / 2) {
                self.quic.set_max_concurrent_streams(dir, 0u32.into());
            }
            if !self.withholding {
                self.quic.set_max_concurrent_streams(dir, limit.into());
            }
        }
    }

    /// Returns whether nothing is left to send.
    fn send_all(&mut self, shared: &mut Shared, socket: &Socket, handle: ConnectionHandle, now: Instant) -> bool {
        let segments = if self.diverted { 1 } else { socket.segments_per_write() };
        loop {
            shared.buffer.clear();
            let transmit = match self.unsent.take() {
                Some((transmit, bytes)) => {
                    shared.buffer = bytes;
                    transmit
                }
                None => match next_transmit(&mut self.quic, now, segments, &mut shared.buffer) {
                    Next::Send(transmit) => transmit,
                    Next::Held => return false,
                    Next::Idle => return true,
                },
            };
            let bytes = &shared.buffer[..transmit.size];
            for _ in 0..if self.quic.is_closed() { CLOSE_COPIES } else { 1 } {
                if self.diverted {
                    let packets = bytes.chunks(transmit.segment_size.unwrap_or(bytes.len()));
                    shared.packets.extend(packets.map(|each| Packet::new(Some(handle), Route::of(&transmit), each)));
                } else if socket.send_segments(&transmit, bytes).is_err_and(|e| e.kind() == ErrorKind::WouldBlock) {
                    self.unsent = Some((transmit, bytes.to_vec()));
                    return false;
                }
            }
        }
    }
}

#[napi]
pub struct Connection {
    shared: Rc<RefCell<Shared>>,
    slot: Rc<Slot>,
    handle: Option<ConnectionHandle>,
}

#[napi]
impl Connection {
    pub(crate) fn new(
        shared: &Rc<RefCell<Shared>>,
        (handle, mut quic): (ConnectionHandle, quinn_proto::Connection),
        settings: &Settings,
    ) -> Self {
        let slot = Rc::new(Slot(RefCell::new(Some(State {
            empty_datagram_queue: quic.datagrams().send_buffer_space(),
            quic,
            diverted: false,
            acknowledged: Arc::default(),
            stream_limits: [settings.max_bidi_streams, settings.max_uni_streams],
            withholding: false,
            unsent: None,
            loss: None,
        }))));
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

    /// Sends what can be sent. Sets `out` to the milliseconds until `poll` is due, and the bits of what is unsent.
    #[napi]
    pub fn transmit(&self, out: Out<f64>) {
        let shared = &mut *self.shared.borrow_mut();
        let (Some(socket), Some(handle), [due, unsent, ..]) = (shared.socket(), self.handle, out) else { return };
        let now = Instant::now();
        let sent = self.slot.with(|state| {
            state.grant_stream_credit();
            let mut bits = if state.send_all(shared, &socket, handle, now) { 0 } else { UNSENT_DATA };
            let stuck = state.unsent.is_some();
            if bits != 0 && (stuck || state.quic.has_pending_retransmits()) {
                bits |= UNSENT_FRAMES;
            }
            if bits != 0 && (stuck || state.quic.datagrams().send_buffer_space() < state.empty_datagram_queue) {
                bits |= UNSENT_DATAGRAMS;
            }
            let wait = |due: Instant| due.saturating_duration_since(now).as_secs_f64() * 1000.0;
            let retry = stuck || state.quic.is_drained();
            (if retry { 0.0 } else { state.quic.poll_timeout().map_or(f64::INFINITY, wait) }, f64::from(bits))
        });
        (*due, *unsent) = sent.unwrap_or_default();
    }

    /// Returns false without stream credit. IDs are consecutive, so the caller knows them.
    #[napi]
    pub fn open(&self, uni: bool) -> bool {
        self.slot.with(|state| state.quic.streams().open(if uni { Dir::Uni } else { Dir::Bi })).flatten().is_some()
    }

    /// Returns how much was taken. Each write that takes something is later `Acknowledged`, in order.
    #[napi]
    pub fn write(&self, id: i64, bytes: &[u8]) -> u32 {
        let taken = self.slot.with(|state| {
            let acknowledged = state.acknowledged.clone();
            let mut rest = [Bytes::from_owner(Segment { bytes: bytes.to_vec(), stream: stream(id), acknowledged })];
            let mut send = state.quic.send_stream(stream(id));
            let taken = send.write_chunks(&mut rest).map_or(0, |written| written.bytes);
            if taken > 0 && taken < bytes.len() {
                // Only a write that is refused outright asks for a `Writable` event.
                let _ = send.write_chunks(&mut rest);
            }
            drop(rest);
            if taken == 0 {
                let _ = state.acknowledged.lock().map(|mut list| list.pop());
            }
            taken as u32
        });
        taken.unwrap_or(0)
    }

    #[napi]
    pub fn finish(&self, id: i64) {
        self.slot.with(|state| state.quic.send_stream(stream(id)).finish());
    }

    #[napi]
    pub fn reset(&self, id: i64, code: BigInt) {
        self.slot.with(|state| state.quic.send_stream(stream(id)).reset(varint(code)));
    }

    #[napi]
    pub fn set_priority(&self, id: i64, priority: i32) {
        self.slot.with(|state| state.quic.send_stream(stream(id)).set_priority(priority));
    }

    /// Copies up to `limit` bytes to `out` at `offset`. Returns twice their number, plus one at FIN; or a reset's code.
    #[napi]
    pub fn read(&self, id: i64, out: Out<u8>, offset: u32, limit: u32) -> Either<u32, BigInt> {
        let out = out.get_mut(offset as usize..offset as usize + limit as usize).unwrap_or_default();
        let read = self.slot.with(|state| {
            let mut receive = state.quic.recv_stream(stream(id));
            if let Ok(Some(code)) = receive.received_reset() {
                return Either::B(u64::from(code).into());
            }
            let Ok(mut chunks) = receive.read(true) else { return Either::A(0) };
            let mut filled = 0;
            while filled < out.len() {
                match chunks.next(out.len() - filled) {
                    Ok(Some(chunk)) => {
                        out[filled..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
                        filled += chunk.bytes.len();
                    }
                    Ok(None) => return Either::A(filled as u32 * 2 + 1),
                    Err(ReadError::Blocked | ReadError::Reset(_)) => break,
                }
            }
            Either::A(filled as u32 * 2)
        });
        read.unwrap_or(Either::A(0))
    }

    #[napi]
    pub fn stop(&self, id: i64, code: BigInt) {
        self.slot.with(|state| {
            let mut receive = state.quic.recv_stream(stream(id));
            // Stopping a stream that is already reset would return its share of the window twice.
            receive.received_reset().and_then(|_| receive.stop(varint(code)))
        });
    }

    /// Returns an index into `DATAGRAM_RESULTS` in native.ts.
    #[napi]
    pub fn send_datagram(&self, prefix: &[u8], bytes: &[u8]) -> u32 {
        match self.slot.with(|state| state.quic.datagrams().send([prefix, bytes].concat().into(), false)) {
            Some(Ok(())) => 0,
            Some(Err(SendDatagramError::TooLarge)) => 1,
            Some(Err(SendDatagramError::UnsupportedByPeer | SendDatagramError::Disabled)) => 2,
            Some(Err(SendDatagramError::Blocked(_))) => 3,
            None => 4,
        }
    }

    /// Copies the next datagram to `out` at `offset` and returns its length, or -1.
    #[napi]
    pub fn read_datagram(&self, out: Out<u8>, offset: u32) -> i32 {
        let copied = self.slot.with(|state| {
            let room = out.get_mut(offset as usize..)?;
            // What does not fit came in a packet far larger than this end allows.
            let datagram =
                std::iter::from_fn(|| state.quic.datagrams().recv()).find(|next| next.len() <= room.len())?;
            room[..datagram.len()].copy_from_slice(&datagram);
            Some(datagram.len() as i32)
        });
        copied.flatten().unwrap_or(-1)
    }

    #[napi]
    pub fn max_datagram_size(&self) -> u32 {
        self.slot.with(|state| state.quic.datagrams().max_size()).flatten().unwrap_or(0) as u32
    }

    #[napi]
    pub fn withhold_stream_credit(&self, withhold: bool) {
        self.slot.with(|state| {
            state.withholding = withhold;
            state.grant_stream_credit();
        });
    }

    /// Streams that are open for writing, or whose FIN or reset is not yet acknowledged.
    #[napi]
    pub fn unsettled_streams(&self) -> u32 {
        self.slot.with(|state| state.quic.streams().send_streams() as u32).unwrap_or(0)
    }

    /// Until then a client's close may reach the server without its code.
    #[napi]
    pub fn handshake_confirmed(&self) -> bool {
        let confirmed =
            |state: &mut State| state.quic.side().is_server() || state.quic.stats().frame_rx.handshake_done > 0;
        self.slot.with(confirmed).unwrap_or(true)
    }

    /// What the peer announced, if anything. quinn shows its parameters only in their wire form.
    #[napi]
    pub fn peer_idle_timeout_ms(&self) -> Option<f64> {
        let mut encoded = Vec::new();
        self.slot.with(|state| state.quic.crypto_session().transport_parameters())?.ok()??.write(&mut encoded);
        let mut rest = &encoded[..];
        loop {
            let (id, length) = (VarInt::decode(&mut rest).ok()?, VarInt::decode(&mut rest).ok()?);
            if id.into_inner() == MAX_IDLE_TIMEOUT {
                return Some(VarInt::decode(&mut rest).ok()?.into_inner() as f64);
            }
            rest = rest.get(length.into_inner() as usize..)?;
        }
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
        self.slot.0.take();
    }
}
