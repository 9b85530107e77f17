//! Sends a connection's packets, and reports what JavaScript needs to decide what goes next.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use napi_derive::napi;
use quinn_proto::{ConnectionHandle, FrameStats, PathStats, Transmit};

use crate::congestion::{emptied_at, next_transmit, Next};
use crate::connection::Connection;
use crate::endpoint::{Packet, Shared};
use crate::socket::{Route, Socket};
use crate::state::{Slot, State};

/// The bits of `Unsent` in hub.ts.
const UNSENT_DATA: u8 = 1;
const UNSENT_FRAMES: u8 = 2;

/// QUIC does not retransmit CONNECTION_CLOSE to a silent peer, so one lost packet would lose the code.
const CLOSE_COPIES: usize = 4;

/// quinn is given what the path carries in this time. What it has been given can no longer be reordered.
const BATCH_TIME: Duration = Duration::from_millis(5);
const SMALLEST_BATCH: f64 = 4096.0;
/// Each batch ends in a short write. At 128 KiB that costs a sixth more CPU on loopback.
const LARGEST_BATCH: f64 = 524_288.0;

/// The gap between two packets of audio.
const NEAR: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Outbox {
    /// What the socket had no room for.
    stuck: Option<(Transmit, Vec<u8>)>,
    /// The packet with this end's CONNECTION_CLOSE.
    farewell: Option<(Transmit, Vec<u8>)>,
    datagrams_sent: u64,
    /// How many STOP_SENDING and DATAGRAM frames have gone, and when the last did. quinn reports the fate of neither.
    untracked: u64,
    last_untracked: Option<Instant>,
}

/// When the peer was last heard, and when it last sent more than an acknowledgement.
pub(crate) struct Hearing {
    acks: u64,
    others: u64,
    heard_at: Instant,
    active_at: Instant,
}

impl Hearing {
    pub fn new() -> Self {
        Self { acks: 0, others: 0, heard_at: Instant::now(), active_at: Instant::now() }
    }

    fn note(&mut self, received: &FrameStats, now: Instant) {
        let (acks, others) = (received.acks, eliciting(received));
        if others > self.others {
            self.active_at = now;
        }
        if others > self.others || acks > self.acks {
            self.heard_at = now;
        }
        (self.acks, self.others) = (acks, others);
    }
}

fn batch(path: &PathStats) -> f64 {
    let share = BATCH_TIME.div_duration_f64(path.rtt.max(BATCH_TIME));
    (path.cwnd as f64 * share).clamp(SMALLEST_BATCH, LARGEST_BATCH).floor()
}

/// The frames that ask for an acknowledgement.
fn eliciting(frames: &FrameStats) -> u64 {
    let data = frames.stream + frames.datagram + frames.crypto;
    let endings = frames.reset_stream + frames.reset_stream_at + frames.stop_sending;
    let credit = frames.max_data + frames.max_stream_data + frames.max_streams_bidi + frames.max_streams_uni;
    let blocked =
        frames.data_blocked + frames.stream_data_blocked + frames.streams_blocked_bidi + frames.streams_blocked_uni;
    let path = frames.new_connection_id + frames.retire_connection_id + frames.path_challenge + frames.path_response;
    let other = frames.ping + frames.immediate_ack + frames.ack_frequency + frames.new_token;
    data + endings + credit + blocked + path + other + u64::from(frames.handshake_done)
}

impl State {
    /// Returns whether nothing is left to send.
    fn send_all(&mut self, shared: &mut Shared, socket: &Socket, handle: ConnectionHandle, now: Instant) -> bool {
        let segments = if self.diverted { 1 } else { socket.segments_per_write() };
        loop {
            shared.buffer.clear();
            let transmit = match self.outbox.stuck.take() {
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
            if self.quic.is_closed() && self.loss.is_none() {
                self.outbox.farewell = Some((Transmit { ..transmit }, bytes.to_vec()));
            }
            for _ in 0..if self.quic.is_closed() { CLOSE_COPIES } else { 1 } {
                if self.diverted {
                    let packets = bytes.chunks(transmit.segment_size.unwrap_or(bytes.len()));
                    shared.packets.extend(packets.map(|each| Packet::new(Some(handle), Route::of(&transmit), each)));
                } else if socket.send_segments(&transmit, bytes).is_err_and(|e| e.kind() == ErrorKind::WouldBlock) {
                    self.outbox.stuck = Some((transmit, bytes.to_vec()));
                    return false;
                }
            }
        }
    }
}

impl Slot {
    /// Sends what can be sent, and sets the timer. The result is in the order of `Report` in hub.ts.
    pub fn transmit(&self) -> Option<[f64; 5]> {
        let shared = &mut *self.shared.borrow_mut();
        let (socket, handle) = (shared.socket()?, self.handle.get()?);
        let now = Instant::now();
        self.with(|state| {
            state.grant_stream_credit();
            let mut bits = if state.send_all(shared, &socket, handle, now) { 0 } else { UNSENT_DATA };
            let stuck = state.outbox.stuck.is_some();
            if bits != 0 && (stuck || state.quic.has_pending_retransmits()) {
                bits |= UNSENT_FRAMES;
            }
            let stats = state.quic.stats();
            state.hearing.note(&stats.frame_rx, now);
            if !stuck {
                state.outbox.datagrams_sent = stats.frame_tx.datagram;
            }
            let untracked = stats.frame_tx.stop_sending + stats.frame_tx.datagram;
            if untracked > state.outbox.untracked {
                (state.outbox.untracked, state.outbox.last_untracked) = (untracked, Some(now));
            }
            let due = if stuck || state.quic.is_drained() { Some(now) } else { state.quic.poll_timeout() };
            due.inspect(|&due| self.set_timer(due, now));
            [
                f64::from(bits),
                batch(&stats.path),
                state.outbox.datagrams_sent as f64,
                state.quic.datagrams().max_size().unwrap_or(0) as f64,
                (stats.path.sent_plpmtud_probes + stats.path.black_holes_detected) as f64,
            ]
        })
    }

    /// Nearly every packet moves the deadline later. The timer follows only when it is near, to save a needless wake.
    fn set_timer(&self, due: Instant, now: Instant) {
        if self.timer_due.get().is_some_and(|set| due == set || (due > set && set > now + NEAR)) {
            return;
        }
        self.timer_due.set(Some(due));
        let ms = due.saturating_duration_since(now).as_millis() as u64 + 1;
        self.timer.borrow().as_ref().inspect(|timer| timer.set(ms));
    }
}

#[napi]
impl Connection {
    /// How long ago, in ms, the peer was last heard, and last sent more than an acknowledgement.
    #[napi]
    pub fn silences(&self) -> Option<Vec<f64>> {
        let since = |time: Instant| time.elapsed().as_secs_f64() * 1000.0;
        self.slot.with(|state| vec![since(state.hearing.heard_at), since(state.hearing.active_at)])
    }

    /// Whether every STOP_SENDING has been acknowledged, and no datagram that was sent is still on its way.
    #[napi]
    pub fn frames_settled(&self) -> bool {
        let settled = |state: &mut State| {
            !state.quic.has_pending_retransmits()
                && state.outbox.last_untracked.is_none_or(|sent| emptied_at(&state.quic) > Some(sent))
        };
        self.slot.with(settled).unwrap_or(true)
    }

    /// Has the next `transmit` send CONNECTION_CLOSE again. Returns false once the peer has answered with its own.
    #[napi]
    pub fn repeat_close(&self) -> bool {
        let repeat = |state: &mut State| {
            let unanswered = state.quic.stats().frame_rx.connection_close == 0;
            if unanswered && state.outbox.stuck.is_none() {
                state.outbox.stuck = state.outbox.farewell.take();
            }
            unanswered
        };
        self.slot.with(repeat).unwrap_or(false)
    }
}
