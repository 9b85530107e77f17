//! Sends a connection's packets, and reports what JavaScript needs to decide what goes next.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use napi_derive::napi;
use quinn_proto::{ConnectionHandle, FrameStats, PathStats, Transmit};

use crate::congestion::{emptied_at, next_transmit, Next};
use crate::connection::Connection;
use crate::endpoint::{Packet, Shared};
use crate::socket::{Route, Socket};
use crate::state::State;
use crate::Out;

/// The bits of `Unsent` in native.ts.
const UNSENT_DATA: u8 = 1;
const UNSENT_FRAMES: u8 = 2;

/// QUIC does not retransmit CONNECTION_CLOSE to a silent peer, so one lost packet would lose the code.
const CLOSE_COPIES: usize = 4;

/// quinn is given what the path carries in this time. What it has been given can no longer be reordered.
const BATCH_TIME: Duration = Duration::from_millis(5);
const SMALLEST_BATCH: f64 = 4096.0;
/// Each batch ends in a short write. At 128 KiB that costs a sixth more CPU on loopback.
const LARGEST_BATCH: f64 = 524_288.0;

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

#[napi]
impl Connection {
    /// Sends what can be sent, and fills `out` in the order of `Report` in native.ts. Returns false if it is gone.
    #[napi]
    pub fn transmit(&self, out: Out<f64>) -> bool {
        let shared = &mut *self.shared.borrow_mut();
        let (Some(socket), Some(handle)) = (shared.socket(), self.handle) else { return false };
        let now = Instant::now();
        let report = self.slot.with(|state| {
            state.grant_stream_credit();
            let mut bits = if state.send_all(shared, &socket, handle, now) { 0 } else { UNSENT_DATA };
            let stuck = state.outbox.stuck.is_some();
            if bits != 0 && (stuck || state.quic.has_pending_retransmits()) {
                bits |= UNSENT_FRAMES;
            }
            let stats = state.quic.stats();
            if !stuck {
                state.outbox.datagrams_sent = stats.frame_tx.datagram;
            }
            let untracked = stats.frame_tx.stop_sending + stats.frame_tx.datagram;
            if untracked > state.outbox.untracked {
                (state.outbox.untracked, state.outbox.last_untracked) = (untracked, Some(now));
            }
            let wait = |due: Instant| due.saturating_duration_since(now).as_secs_f64() * 1000.0;
            let retry = stuck || state.quic.is_drained();
            [
                if retry { 0.0 } else { state.quic.poll_timeout().map_or(f64::INFINITY, wait) },
                f64::from(bits),
                batch(&stats.path),
                state.outbox.datagrams_sent as f64,
                state.quic.datagrams().max_size().unwrap_or(0) as f64,
                (stats.path.sent_plpmtud_probes + stats.path.black_holes_detected) as f64,
                stats.frame_rx.acks as f64,
                eliciting(&stats.frame_rx) as f64,
            ]
        });
        out.iter_mut().zip(report.iter().flatten()).for_each(|(place, value)| *place = *value);
        report.is_some()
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
