//! A non-blocking UDP socket with segmentation offload and batched reads.

use std::cell::RefCell;
use std::io::{self, IoSliceMut};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::ops::RangeInclusive;

use bytes::BytesMut;
use quinn_udp::{EcnCodepoint, RecvMeta, Transmit, UdpSocketState, BATCH_SIZE};
use socket2::{Domain, Socket as RawSocket, Type};

const KERNEL_BUFFER: usize = 4 << 20;
const LARGEST_READ: usize = 1 << 16;
/// As many full packets as fit in one UDP write.
const MOST_SEGMENTS: usize = 44;

/// Packets of these sizes are most of the bytes, and are too large for malloc's quickest way.
const FULL_PACKET: RangeInclusive<usize> = 1024..=1500;
const MOST_SPARES: usize = 256;

thread_local! {
    static SPARES: RefCell<Vec<BytesMut>> = RefCell::new(vec![BytesMut::new(); MOST_SPARES]);
    static READ_BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; BATCH_SIZE * LARGEST_READ]);
}

/// The two ends of a packet. JavaScript sees it as "remote local".
#[derive(Clone, Copy)]
pub struct Route {
    pub remote: SocketAddr,
    pub local: Option<IpAddr>,
}

impl Route {
    pub fn parse(text: &str) -> napi::Result<Self> {
        let (remote, local) = text.split_once(' ').unwrap_or((text, ""));
        Ok(Self { remote: remote.parse().map_err(crate::js_error)?, local: local.parse().ok() })
    }

    pub fn text(self) -> String {
        self.local.map_or_else(|| self.remote.to_string(), |local| format!("{} {local}", self.remote))
    }

    pub fn of(transmit: &quinn_proto::Transmit) -> Self {
        Self { remote: transmit.destination, local: transmit.src_ip }
    }

    pub fn carry(self, contents: &[u8]) -> Transmit<'_> {
        Transmit { destination: self.remote, src_ip: self.local, ecn: None, segment_size: None, contents }
    }
}

pub struct Socket {
    pub udp: UdpSocket,
    state: UdpSocketState,
}

impl Socket {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = RawSocket::new(Domain::for_address(address), Type::DGRAM, None)?;
        // These are wishes: the socket works without them.
        if address.is_ipv6() {
            let _ = socket.set_only_v6(false);
        }
        let _ = socket.set_recv_buffer_size(KERNEL_BUFFER);
        let _ = socket.set_send_buffer_size(KERNEL_BUFFER);
        socket.bind(&address.into())?;
        let udp = UdpSocket::from(socket);
        Ok(Self { state: UdpSocketState::new((&udp).into())?, udp })
    }

    pub fn may_fragment(&self) -> bool {
        self.state.may_fragment()
    }

    pub fn segments_per_write(&self) -> usize {
        self.state.max_gso_segments().min(MOST_SEGMENTS)
    }

    pub fn send(&self, transmit: &Transmit) -> io::Result<()> {
        self.state.try_send((&self.udp).into(), transmit)
    }

    pub fn send_segments(&self, transmit: &quinn_proto::Transmit, contents: &[u8]) -> io::Result<()> {
        let ecn = transmit.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        self.send(&Transmit { ecn, segment_size: transmit.segment_size, ..Route::of(transmit).carry(contents) })
    }

    /// Reads one batch. Each packet comes with its own copy: quinn keeps views of unread data, and one would pin them all.
    pub fn receive(&self, mut each: impl FnMut(&RecvMeta, &[u8], BytesMut)) -> io::Result<()> {
        READ_BUFFER.with_borrow_mut(|buffer| {
            let mut parts = buffer.chunks_mut(LARGEST_READ);
            let mut slices: [_; BATCH_SIZE] = std::array::from_fn(|_| IoSliceMut::new(parts.next().unwrap_or(&mut [])));
            let mut metas = [RecvMeta::default(); BATCH_SIZE];
            let count = self.state.recv((&self.udp).into(), &mut slices, &mut metas)?;
            SPARES.with_borrow_mut(|spares| {
                let mut spares = spares.iter_mut();
                for (meta, slice) in metas.iter().zip(&slices).take(count) {
                    for packet in slice[..meta.len].chunks(meta.stride.max(1)) {
                        each(meta, packet, copy_of(packet, &mut spares));
                    }
                }
            });
            Ok(())
        })
    }
}

/// Uses a spare's memory again if quinn has finished with it.
fn copy_of<'a>(packet: &[u8], spares: &mut impl Iterator<Item = &'a mut BytesMut>) -> BytesMut {
    let Some(spare) = FULL_PACKET.contains(&packet.len()).then(|| spares.next()).flatten() else {
        return packet.into();
    };
    if !spare.try_reclaim(packet.len()) {
        *spare = BytesMut::with_capacity(*FULL_PACKET.end());
    }
    spare.extend_from_slice(packet);
    spare.split()
}
