//! A connection's streams. Their IDs cross as numbers.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use napi::bindgen_prelude::BigInt;
use napi_derive::napi;
use quinn_proto::{Dir, RecvStream, ResetAtError, StreamId, VarInt};

use crate::connection::{varint, Connection};
use crate::state::State;

/// The bits of `ReadEnd` in hub.ts.
const AT_FIN: u32 = 1;
const AT_RESET: u32 = 2;
/// In place of a length.
const IS_RESET: f64 = -2.0;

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

pub(crate) fn stream(id: i64) -> StreamId {
    VarInt::from_u64(id as u64).unwrap_or(VarInt::MAX).into()
}

/// Returns how many bytes it copied, and what comes straight after them.
fn copy(mut receive: RecvStream, out: &mut [u8], reset_at: Option<u64>) -> (usize, u32) {
    let Ok(mut chunks) = receive.read(true) else { return (0, 0) };
    let mut filled = 0;
    while filled < out.len() {
        let chunk = match chunks.next(out.len() - filled) {
            Ok(Some(chunk)) => chunk,
            Ok(None) => return (filled, AT_FIN),
            Err(_) => break,
        };
        out[filled..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
        filled += chunk.bytes.len();
        // Reading on would make quinn forget the stream, and the reset with it.
        if reset_at == Some(chunk.offset + chunk.bytes.len() as u64) {
            return (filled, AT_RESET);
        }
    }
    (filled, 0)
}

impl State {
    /// Returns how much was taken. Each write that takes something is later acknowledged, in order.
    pub fn write(&mut self, id: StreamId, bytes: &[u8]) -> usize {
        let acknowledged = self.acknowledged.clone();
        let mut rest = [Bytes::from_owner(Segment { bytes: bytes.to_vec(), stream: id, acknowledged })];
        let mut send = self.quic.send_stream(id);
        let taken = send.write_chunks(&mut rest).map_or(0, |written| written.bytes);
        if taken > 0 && taken < bytes.len() {
            // Only a write that is refused outright asks for a `Writable` event.
            let _ = send.write_chunks(&mut rest);
        }
        drop(rest);
        if taken == 0 {
            let _ = self.acknowledged.lock().map(|mut list| list.pop());
        }
        taken
    }

    /// Copies bytes to `out`; if `paused`, only those that a reset has declared reliable. Returns four times their
    /// number plus the bits of `ReadEnd`. Once a reset is due, it describes that in `details` instead.
    pub fn read(&mut self, id: StreamId, out: &mut [u8], paused: bool, details: &mut [f64]) -> f64 {
        let mut receive = self.quic.recv_stream(id);
        let reset = receive.reset_info();
        if paused && reset.is_none_or(|info| Some(info.error_code) == self.session_gone) {
            return 0.0;
        }
        if let (Some(info), Ok(Some(_))) = (reset, receive.received_reset()) {
            let code = u64::from(info.error_code);
            let figures = [code >> 32, code & u64::from(u32::MAX), info.reliable_size, info.discarded];
            details[..figures.len()].copy_from_slice(&figures.map(|figure| figure as f64));
            return IS_RESET;
        }
        let (filled, end) = copy(receive, out, reset.map(|info| info.reliable_size));
        self.window.note_read(filled, &mut self.quic);
        f64::from(filled as u32 * 4 + end)
    }
}

#[napi]
impl Connection {
    /// For a write that is too large to be worth copying to the hub.
    #[napi]
    pub fn write(&self, id: i64, bytes: &[u8]) -> u32 {
        self.slot.with(|state| state.write(stream(id), bytes) as u32).unwrap_or(0)
    }

    /// Returns false, and does nothing, if `reliable_size` is above zero and the peer has no RESET_STREAM_AT. Each write
    /// that is discarded whole counts as acknowledged.
    #[napi]
    pub fn reset(&self, id: i64, code: BigInt, reliable_size: i64) -> bool {
        let size = VarInt::from_u64(reliable_size as u64).unwrap_or(VarInt::MAX);
        let result = self.slot.with(|state| state.quic.send_stream(stream(id)).reset_at(varint(code), size));
        result != Some(Err(ResetAtError::UnsupportedByPeer))
    }

    /// What has arrived and was not read, whether or not a reset has discarded it since.
    #[napi]
    pub fn unread(&self, id: i64) -> f64 {
        let unread = self.slot.with(|state| {
            let receive = state.quic.recv_stream(stream(id));
            receive.bytes_unread() + receive.reset_info().map_or(0, |info| info.discarded)
        });
        unread.unwrap_or(0) as f64
    }

    /// Whether the peer's FIN or reset has arrived. Once that has been read, quinn has forgotten the stream.
    #[napi]
    pub fn end_arrived(&self, id: i64) -> bool {
        self.slot.with(|state| state.quic.recv_stream(stream(id)).end_arrived()).unwrap_or(false)
    }

    /// A reset with this code discards nothing that has arrived, and waits while its stream is paused.
    #[napi]
    pub fn set_session_gone_code(&self, code: BigInt) {
        let code = varint(code);
        self.slot.with(|state| {
            state.session_gone = Some(code);
            state.quic.keep_data_on_reset(code);
        });
    }

    #[napi]
    pub fn stop(&self, id: i64, code: BigInt) {
        self.slot.with(|state| {
            let mut receive = state.quic.recv_stream(stream(id));
            // Unlike `stop`, this grants the credit of a stream that is already reset at once.
            receive.received_reset().and_then(|_| receive.stop(varint(code)))
        });
    }

    #[napi]
    pub fn withhold_stream_credit(&self, withhold: bool) {
        self.slot.with(|state| {
            state.withholding = withhold;
            state.grant_stream_credit();
        });
    }

    #[napi]
    pub fn stream_credit_spent(&self, uni: bool) -> bool {
        self.slot.with(|state| state.quic.streams().remote_credit(if uni { Dir::Uni } else { Dir::Bi })) == Some(0)
    }

    /// Streams that are open for writing, or whose FIN or reset is not yet acknowledged.
    #[napi]
    pub fn unsettled_streams(&self) -> u32 {
        self.slot.with(|state| state.quic.streams().send_streams() as u32).unwrap_or(0)
    }
}
