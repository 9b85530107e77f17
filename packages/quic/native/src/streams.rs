//! A connection's streams. Their IDs cross as numbers.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use napi::bindgen_prelude::{BigInt, Either};
use napi_derive::napi;
use quinn_proto::{Dir, RecvStream, ResetAtError, ResetInfo, StreamId, VarInt};

use crate::connection::{varint, Connection};
use crate::Out;

/// The bits of `ReadEnd` in native.ts.
const AT_FIN: u32 = 1;
const AT_RESET: u32 = 2;

/// The peer's reset of a stream. Sizes count from the stream's first byte.
#[napi(object)]
pub struct Reset {
    pub code: BigInt,
    pub reliable_size: f64,
    pub discarded: f64,
}

impl From<ResetInfo> for Reset {
    fn from(info: ResetInfo) -> Self {
        let code = u64::from(info.error_code).into();
        Self { code, reliable_size: info.reliable_size as f64, discarded: info.discarded as f64 }
    }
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

fn stream(id: i64) -> StreamId {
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

#[napi]
impl Connection {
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

    /// Returns false, and does nothing, if `reliable_size` is above zero and the peer has no RESET_STREAM_AT. Each write
    /// that is discarded whole counts as `Acknowledged`.
    #[napi]
    pub fn reset(&self, id: i64, code: BigInt, reliable_size: i64) -> bool {
        let size = VarInt::from_u64(reliable_size as u64).unwrap_or(VarInt::MAX);
        let result = self.slot.with(|state| state.quic.send_stream(stream(id)).reset_at(varint(code), size));
        result != Some(Err(ResetAtError::UnsupportedByPeer))
    }

    #[napi]
    pub fn set_priority(&self, id: i64, priority: i32) {
        self.slot.with(|state| state.quic.send_stream(stream(id)).set_priority(priority));
    }

    /// Copies up to `limit` bytes to `out` at `offset`; if `paused`, only those that a reset has declared reliable.
    /// Returns four times their number plus the bits of `ReadEnd` in native.ts, or the reset once it is due.
    #[napi]
    pub fn read(&self, id: i64, out: Out<u8>, offset: u32, limit: u32, paused: bool) -> Either<u32, Reset> {
        let out = out.get_mut(offset as usize..offset as usize + limit as usize).unwrap_or_default();
        let read = self.slot.with(|state| {
            let mut receive = state.quic.recv_stream(stream(id));
            let reset = receive.reset_info();
            if paused && reset.is_none_or(|info| Some(info.error_code) == state.session_gone) {
                return Either::A(0);
            }
            if let (Some(info), Ok(Some(_))) = (reset, receive.received_reset()) {
                return Either::B(info.into());
            }
            let (filled, end) = copy(receive, out, reset.map(|info| info.reliable_size));
            state.window.note_read(filled, &mut state.quic);
            Either::A(filled as u32 * 4 + end)
        });
        read.unwrap_or(Either::A(0))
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
