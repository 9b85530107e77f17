//! What is kept for one connection beside quinn's own state, and the events that come of both.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use napi::{Env, Result};
use quinn_proto::{ConnectionError, ConnectionHandle, Dir, Event, StreamEvent, StreamId, VarInt};

use crate::config::Settings;
use crate::drive::on_timer;
use crate::endpoint::Shared;
use crate::hub::Board;
use crate::transmit::{Hearing, Outbox};
use crate::watch::Watch;
use crate::window::StreamWindow;

/// The order is that of `EventKind` in native.ts.
enum Kind {
    Connected,
    Lost,
    Drained,
    Opened,
    Readable,
    Writable,
    Finished,
    Stopped,
    Available,
    Datagram,
}

pub(crate) struct State {
    pub quic: quinn_proto::Connection,
    /// Its packets go through JavaScript, both ways.
    pub diverted: bool,
    /// JavaScript waits for something that only a `transmit` or an acknowledgement tells.
    pub attended: bool,
    news: VecDeque<[f64; 4]>,
    pub hearing: Hearing,
    /// The stream of each write that has been acknowledged. That is no news: JavaScript asks when it needs to know.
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

pub(crate) struct Slot {
    /// Empty once released, or after a panic in quinn: that ends this connection and nothing else.
    state: RefCell<Option<Box<State>>>,
    board: Rc<Board>,
    pub number: usize,
    pub shared: Rc<RefCell<Shared>>,
    /// None once it is off its socket.
    pub handle: Cell<Option<ConnectionHandle>>,
    pub timer: RefCell<Option<Watch>>,
    pub timer_due: Cell<Option<Instant>>,
}

impl Slot {
    pub fn new(
        env: Env,
        shared: &Rc<RefCell<Shared>>,
        (handle, quic): (ConnectionHandle, quinn_proto::Connection),
        settings: &Settings,
    ) -> Result<Rc<Self>> {
        let state = Box::new(State {
            quic,
            diverted: false,
            attended: true,
            news: VecDeque::new(),
            hearing: Hearing::new(),
            acknowledged: Arc::default(),
            stream_limits: [settings.max_bidi_streams, settings.max_uni_streams],
            withholding: false,
            window: StreamWindow::new(settings.stream_window, settings.largest_stream_window),
            session_gone: None,
            outbox: Outbox::default(),
            loss: None,
        });
        let board = shared.borrow().board.clone();
        let slot = board.enrol(|number| Self {
            state: RefCell::new(Some(state)),
            board: board.clone(),
            number,
            shared: shared.clone(),
            handle: Cell::new(Some(handle)),
            timer: RefCell::default(),
            timer_due: Cell::default(),
        });
        let this = Rc::downgrade(&slot);
        slot.timer.replace(Some(Watch::timer(env, move || this.upgrade().into_iter().for_each(on_timer))?));
        Ok(slot)
    }

    pub fn empty(&self) {
        self.state.take();
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut State) -> T) -> Option<T> {
        let mut slot = self.state.try_borrow_mut().ok()?;
        let state = slot.as_mut()?;
        catch_unwind(AssertUnwindSafe(|| action(state))).map_err(|_| *slot = None).ok()
    }

    /// Runs due timers and collects events. Returns whether JavaScript is needed.
    pub fn gather(&self) -> Option<bool> {
        self.with(|state| {
            state.quic.handle_timeout(Instant::now());
            while let (Some(event), Some(handle)) = (state.quic.poll_endpoint_events(), self.handle.get()) {
                // `detach` reports the drain, so that the handle is not reused while JavaScript still knows it.
                if !event.is_drained() {
                    let reply = self.shared.borrow_mut().quic.handle_event(handle, event);
                    reply.into_iter().for_each(|reply| state.quic.handle_event(reply));
                }
            }
            while let Some(event) = state.next_event() {
                if event[0] != f64::from(Kind::Readable as u8) || state.news.back() != Some(&event) {
                    state.news.push_back(event);
                }
            }
            !state.news.is_empty() || state.attended || state.diverted || state.quic.is_drained()
        })
    }

    /// Fills `out` with events of four numbers each, and returns how many.
    pub fn poll(&self, out: &mut [f64]) -> usize {
        let (places, _) = out.as_chunks_mut::<4>();
        self.gather();
        let taken = self.with(|state| {
            let count = places.len().min(state.news.len());
            places.iter_mut().zip(state.news.drain(..count)).for_each(|(place, event)| *place = event);
            (count, state.quic.is_drained())
        });
        match taken.unwrap_or((0, true)) {
            (count, true) if count < places.len() => {
                places[count] = record(Kind::Drained, 0u8, 0);
                count + 1
            }
            (count, _) => count,
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.board.free_numbers.borrow_mut().push(self.number);
    }
}

fn record(kind: Kind, stream: impl Into<u64>, code: u64) -> [f64; 4] {
    [f64::from(kind as u8), stream.into() as f64, (code >> 32) as f64, f64::from(code as u32)]
}

impl State {
    fn next_event(&mut self) -> Option<[f64; 4]> {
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
