//! A connection's streams. Their IDs cross as numbers.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use napi::bindgen_prelude::{BigInt, Either};
use napi_derive::napi;
use quinn_proto::{Dir, ReadError, StreamId, VarInt};

use crate::connection::{varint, Connection};
use crate::Out;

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
}
