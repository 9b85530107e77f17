//! What is kept for one connection beside quinn's own state, and the events that come of both.

use std::cell::RefCell;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use quinn_proto::{ConnectionError, Dir, Event, StreamEvent, StreamId, VarInt};

use crate::config::Settings;
use crate::transmit::Outbox;
use crate::window::StreamWindow;

/// The order is that of `EventKind` in native.ts.
pub(crate) enum Kind {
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

pub(crate) struct State {
    pub quic: quinn_proto::Connection,
    /// Its packets go through JavaScript, both ways.
    pub diverted: bool,
    pub acknowledged: Arc<Mutex<Vec<StreamId>>>,
    /// Indexed by `Dir`.
    stream_limits: [u32; 2],
    pub withholding: bool,
    pub window: StreamWindow,
    /// The code of resets that only say that the session is over.
    pub session_gone: Option<VarInt>,
    pub outbox: Outbox,
    pub loss: Option<ConnectionError>,
}

/// Empty once released, or after a panic in quinn: that ends this connection and nothing else.
pub(crate) struct Slot(RefCell<Option<State>>);

impl Slot {
    pub fn new(quic: quinn_proto::Connection, settings: &Settings) -> Self {
        Self(RefCell::new(Some(State {
            quic,
            diverted: false,
            acknowledged: Arc::default(),
            stream_limits: [settings.max_bidi_streams, settings.max_uni_streams],
            withholding: false,
            window: StreamWindow::new(settings.stream_window, settings.largest_stream_window),
            session_gone: None,
            outbox: Outbox::default(),
            loss: None,
        })))
    }

    pub fn empty(&self) {
        self.0.take();
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut State) -> T) -> Option<T> {
        let mut slot = self.0.try_borrow_mut().ok()?;
        let state = slot.as_mut()?;
        catch_unwind(AssertUnwindSafe(|| action(state))).map_err(|_| *slot = None).ok()
    }
}

pub(crate) fn record(kind: Kind, stream: impl Into<u64>, code: u64) -> [f64; 4] {
    [f64::from(kind as u8), stream.into() as f64, (code >> 32) as f64, f64::from(code as u32)]
}

impl State {
    pub fn next_event(&mut self) -> Option<[f64; 4]> {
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
    pub fn grant_stream_credit(&mut self) {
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
}
