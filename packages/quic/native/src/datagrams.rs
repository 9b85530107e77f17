//! A connection's datagrams.

use napi_derive::napi;

use crate::config::LARGEST_PACKET;
use crate::connection::Connection;
use crate::Out;

/// Transport parameters' IDs (RFC 9000, 18.2 and RFC 9221, 3).
const MAX_UDP_PAYLOAD_SIZE: u64 = 0x3;
const MAX_DATAGRAM_FRAME_SIZE: u64 = 0x20;
/// What quinn sets aside for a DATAGRAM frame's type and length.
const FRAME_HEADER: u64 = 9;

#[napi]
impl Connection {
    /// Returns false for a datagram that does not fit in a packet as they are now.
    #[napi]
    pub fn send_datagram(&self, prefix: &[u8], bytes: &[u8]) -> bool {
        self.slot.with(|state| state.quic.datagrams().send([prefix, bytes].concat().into(), false)) == Some(Ok(()))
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

    /// The largest datagram that fits once MTU discovery has got as far as it may. Null if the peer takes none.
    #[napi]
    pub fn datagram_limit(&self) -> Option<u32> {
        let frame = self.peer_parameter(MAX_DATAGRAM_FRAME_SIZE).filter(|&size| size > 0)?;
        let packet = self.peer_parameter(MAX_UDP_PAYLOAD_SIZE).unwrap_or(u64::MAX).min(LARGEST_PACKET.into());
        let (fits, mtu) = self.slot.with(|state| (state.quic.datagrams().max_size(), state.quic.current_mtu()))?;
        let probes = self.shared.borrow().socket().is_some_and(|socket| !socket.may_fragment());
        let growth = if probes { packet.saturating_sub(mtu.into()) } else { 0 };
        Some((fits? as u64 + growth).min(frame.saturating_sub(FRAME_HEADER)) as u32)
    }
}
