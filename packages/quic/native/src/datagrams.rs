//! A connection's datagrams.

use napi_derive::napi;

use crate::config::LARGEST_PACKET;
use crate::connection::Connection;
use crate::state::State;

/// Transport parameters' IDs (RFC 9000, 18.2 and RFC 9221, 3).
const MAX_UDP_PAYLOAD_SIZE: u64 = 0x3;
const MAX_DATAGRAM_FRAME_SIZE: u64 = 0x20;
/// What quinn sets aside for a DATAGRAM frame's type and length.
const FRAME_HEADER: u64 = 9;

impl State {
    /// Returns false for a datagram that does not fit in a packet as they are now.
    pub fn send_datagram(&mut self, bytes: &[u8]) -> bool {
        self.quic.datagrams().send(bytes.to_vec().into(), false).is_ok()
    }

    /// Copies the next datagram to `out` and returns its length.
    pub fn read_datagram(&mut self, out: &mut [u8]) -> Option<usize> {
        // What does not fit came in a packet far larger than this end allows.
        let datagram = std::iter::from_fn(|| self.quic.datagrams().recv()).find(|next| next.len() <= out.len())?;
        out[..datagram.len()].copy_from_slice(&datagram);
        Some(datagram.len())
    }
}

#[napi]
impl Connection {
    /// The largest datagram that fits once MTU discovery has got as far as it may. Null if the peer takes none.
    #[napi]
    pub fn datagram_limit(&self) -> Option<u32> {
        let frame = self.peer_parameter(MAX_DATAGRAM_FRAME_SIZE).filter(|&size| size > 0)?;
        let packet = self.peer_parameter(MAX_UDP_PAYLOAD_SIZE).unwrap_or(u64::MAX).min(LARGEST_PACKET.into());
        let (fits, mtu) = self.slot.with(|state| (state.quic.datagrams().max_size(), state.quic.current_mtu()))?;
        let probes = self.slot.shared.borrow().socket().is_some_and(|socket| !socket.may_fragment());
        let growth = if probes { packet.saturating_sub(mtu.into()) } else { 0 };
        Some((fits? as u64 + growth).min(frame.saturating_sub(FRAME_HEADER)) as u32)
    }
}
