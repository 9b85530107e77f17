//! Sizes the streams' receive window to the path. A stream that is no longer read holds what it was last granted, so a
//! small window lets its sender feel a slow reader soon.

use std::time::{Duration, Instant};

use quinn_proto::Connection;

/// The window covers this many round trips of reading. Above one, a window that limits the sender grows.
const ROUND_TRIPS: f64 = 3.0;

pub(crate) struct StreamWindow {
    least: u32,
    most: u32,
    size: u32,
    /// How much has been read since when, on all streams: many end too soon to learn the path's rate themselves.
    read: usize,
    since: Instant,
}

impl StreamWindow {
    pub fn new(least: u32, most: u32) -> Self {
        Self { least, most: most.max(least), size: least, read: 0, since: Instant::now() }
    }

    /// Grows the window as soon as a round trip's reading calls for that, and shrinks it only after a whole one.
    pub fn note_read(&mut self, bytes: usize, quic: &mut Connection) {
        if self.least == self.most {
            return;
        }
        self.read += bytes;
        let now = Instant::now();
        let round_trips = (now - self.since).div_duration_f64(quic.rtt().max(Duration::from_micros(1)));
        let needed = (ROUND_TRIPS * self.read as f64 / round_trips.max(1.0)) as u32;
        if round_trips >= 1.0 {
            (self.size, self.read, self.since) = (self.least, 0, now);
        }
        self.size = needed.clamp(self.size, self.most);
        quic.set_stream_receive_window(self.size.into());
    }
}
