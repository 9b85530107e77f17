//! Puts a socket on Node's own event loop, so that a packet costs no hop between threads.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use napi::{check_status, sys, Env, JsFunction, NapiRaw, Result};

use crate::js_error;

#[cfg(unix)]
fn raw_socket(socket: &impl AsRaw) -> RawSocket {
    socket.as_raw_fd()
}
#[cfg(windows)]
fn raw_socket(socket: &impl AsRaw) -> RawSocket {
    socket.as_raw_socket()
}
#[cfg(unix)]
use std::os::fd::{AsRawFd as AsRaw, RawFd as RawSocket};
#[cfg(windows)]
use std::os::windows::io::{AsRawSocket as AsRaw, RawSocket};

const UV_READABLE: c_int = 1;

#[cfg_attr(windows, link(name = "node.exe", kind = "raw-dylib", modifiers = "+verbatim"))]
extern "C" {
    fn uv_poll_init_socket(event_loop: *mut c_void, poll: *const Poll, socket: RawSocket) -> c_int;
    fn uv_poll_start(poll: *const Poll, events: c_int, ready: unsafe extern "C" fn(*const Poll, c_int, c_int))
        -> c_int;
    #[cfg(target_os = "linux")]
    fn uv_unref(poll: *const Poll);
    fn uv_close(poll: *const Poll, closed: unsafe extern "C" fn(*const Poll));
}

#[repr(C)]
struct Poll {
    /// Room for a `uv_poll_t` on any platform. It comes first, so libuv's pointer is also a pointer to this.
    handle: UnsafeCell<[u64; 128]>,
    env: sys::napi_env,
    callback: Cell<sys::napi_ref>,
    cleanup: Cell<sys::napi_async_cleanup_hook_handle>,
    stopped: Cell<bool>,
}

/// Calls a function whenever the socket is readable. Drop it before the socket.
pub struct Watch(Rc<Poll>);

impl Watch {
    pub fn start(env: Env, socket: &impl AsRaw, callback: JsFunction) -> Result<Self> {
        let poll = Rc::new(Poll {
            handle: UnsafeCell::new([0; 128]),
            env: env.raw(),
            callback: Cell::new(null_mut()),
            cleanup: Cell::new(null_mut()),
            stopped: Cell::new(false),
        });
        let event_loop = env.get_uv_event_loop()?.cast();
        // SAFETY: this is the loop's thread, and libuv holds a count on `poll` from here until `on_closed`.
        unsafe {
            if uv_poll_init_socket(event_loop, Rc::as_ptr(&poll), raw_socket(socket)) != 0 {
                return Err(js_error("the event loop refused the socket"));
            }
            let raw = Rc::into_raw(poll.clone());
            let watch = Self(poll);
            check_status!(sys::napi_create_reference(env.raw(), callback.raw(), 1, watch.0.callback.as_ptr()))?;
            // A worker thread that ends with a handle still open would abort the process.
            let (argument, cleanup) = (raw.cast_mut().cast(), watch.0.cleanup.as_ptr());
            check_status!(sys::napi_add_async_cleanup_hook(env.raw(), Some(on_teardown), argument, cleanup))?;
            uv_poll_start(raw, UV_READABLE, on_ready);
            Ok(watch)
        }
    }

    /// Lets the process end while this is still watching.
    #[cfg(target_os = "linux")]
    pub fn unref(self) -> Self {
        // SAFETY: `start` initialised the handle.
        unsafe { uv_unref(Rc::as_ptr(&self.0)) };
        self
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: `start` initialised the handle.
        unsafe { stop(Rc::as_ptr(&self.0)) }
    }
}

unsafe fn stop(poll: *const Poll) {
    if !(*poll).stopped.replace(true) {
        uv_close(poll, on_closed);
    }
}

unsafe extern "C" fn on_teardown(_: sys::napi_async_cleanup_hook_handle, poll: *mut c_void) {
    stop(poll.cast());
}

unsafe extern "C" fn on_closed(poll: *const Poll) {
    let poll = Rc::from_raw(poll);
    sys::napi_delete_reference(poll.env, poll.callback.get());
    sys::napi_remove_async_cleanup_hook(poll.cleanup.get());
}

unsafe extern "C" fn on_ready(poll: *const Poll, status: c_int, _events: c_int) {
    // libuv stops watching after an ICMP error. The callback's read clears that error.
    if status < 0 {
        uv_poll_start(poll, UV_READABLE, on_ready);
    }
    let env = (*poll).env;
    let (mut scope, mut callback, mut result) = (null_mut(), null_mut(), null_mut());
    sys::napi_open_handle_scope(env, &mut scope);
    sys::napi_get_reference_value(env, (*poll).callback.get(), &mut callback);
    let called = sys::napi_make_callback(env, null_mut(), callback, callback, 0, null_mut(), &mut result);
    if called == sys::Status::napi_pending_exception {
        sys::napi_get_and_clear_last_exception(env, &mut result);
        sys::napi_fatal_exception(env, result);
    }
    sys::napi_close_handle_scope(env, scope);
}
