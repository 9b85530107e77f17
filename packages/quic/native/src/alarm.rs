//! A timer that counts nanoseconds. Those of Node's event loop count whole milliseconds.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::time::Duration;

use libc::{itimerspec, timespec};
use napi::{Env, JsFunction, Result};
use napi_derive::napi;

use crate::watch::{Callback, Watch};

#[napi]
pub struct Alarm {
    _watch: Watch,
    timer: OwnedFd,
}

#[napi]
impl Alarm {
    /// Once the alarm is due, `rang` is called on each turn of the event loop until the next `set`.
    #[napi(constructor, catch_unwind)]
    pub fn new(env: Env, rang: JsFunction) -> Result<Self> {
        // SAFETY: the call takes no pointer, and nothing else owns the descriptor that it makes.
        let timer = match unsafe { libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC) } {
            -1 => return Err(std::io::Error::last_os_error().into()),
            descriptor => unsafe { OwnedFd::from_raw_fd(descriptor) },
        };
        let rang = Callback::new(env, rang)?;
        Ok(Self { _watch: Watch::socket(env, &timer, move || rang.call())?.unref(), timer })
    }

    /// Makes it due in `ms`, or never if that is infinite.
    #[napi]
    pub fn set(&self, ms: f64) {
        // A wait of zero turns the timer off.
        let wait = Duration::try_from_secs_f64((ms / 1000.0).max(1e-9)).unwrap_or_default();
        let it_value = timespec { tv_sec: wait.as_secs() as _, tv_nsec: wait.subsec_nanos() as _ };
        let once = itimerspec { it_value, it_interval: timespec { tv_sec: 0, tv_nsec: 0 } };
        // SAFETY: `once` outlives the call, and the old setting is not asked for.
        unsafe { libc::timerfd_settime(self.timer.as_raw_fd(), 0, &once, null_mut()) };
    }
}
