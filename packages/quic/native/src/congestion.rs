//! Cubic, observed. quinn does not say whether it has unsent data, but it asks for the window only when it has.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use quinn_proto::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn_proto::{Connection, RttEstimator, Transmit};

thread_local! {
    static ASKED: Cell<bool> = const { Cell::new(false) };
    static CLOSING: Cell<bool> = const { Cell::new(false) };
}

pub enum Next {
    Send(Transmit),
    /// Congestion control or pacing holds something back.
    Held,
    Idle,
}

pub fn next_transmit(quic: &mut Connection, now: Instant, segments: usize, buffer: &mut Vec<u8>) -> Next {
    ASKED.set(false);
    CLOSING.set(quic.is_closed());
    let transmit = quic.poll_transmit(now, segments, buffer);
    CLOSING.set(false);
    match transmit {
        Some(transmit) => Next::Send(transmit),
        None if ASKED.get() => Next::Held,
        None => Next::Idle,
    }
}

/// When an acknowledgement last left nothing in flight.
pub fn emptied_at(quic: &Connection) -> Option<Instant> {
    quic.congestion_state().clone_box().into_any().downcast::<Observed>().ok()?.emptied_at
}

pub struct Factory;

impl ControllerFactory for Factory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Observed { cubic: Arc::new(CubicConfig::default()).build(now, mtu), emptied_at: None })
    }
}

struct Observed {
    cubic: Box<dyn Controller>,
    emptied_at: Option<Instant>,
}

impl Controller for Observed {
    fn window(&self) -> u64 {
        ASKED.set(true);
        // With unsent data and a full window, quinn would hold CONNECTION_CLOSE back for ever.
        if CLOSING.get() {
            return 1 << 40;
        }
        self.cubic.window()
    }
    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet: u64) {
        self.cubic.on_sent(now, bytes, last_packet);
    }
    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.cubic.on_ack(now, sent, bytes, app_limited, rtt);
    }
    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest: Option<u64>) {
        if in_flight == 0 {
            self.emptied_at = Some(now);
        }
        self.cubic.on_end_acks(now, in_flight, app_limited, largest);
    }
    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost_bytes: u64) {
        self.cubic.on_congestion_event(now, sent, persistent, lost_bytes);
    }
    fn on_mtu_update(&mut self, mtu: u16) {
        self.cubic.on_mtu_update(mtu);
    }
    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { cubic: self.cubic.clone_box(), ..*self })
    }
    fn initial_window(&self) -> u64 {
        self.cubic.initial_window()
    }
    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
