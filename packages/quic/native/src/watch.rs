//! Puts sockets and timers on Node's own event loop, so that a packet costs no hop between threads.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::panic::{catch_unwind, AssertUnwindSafe};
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

type Notice = unsafe extern "C" fn(*const Handle);

#[cfg_attr(windows, link(name = "node.exe", kind = "raw-dylib", modifiers = "+verbatim"))]
#[expect(improper_ctypes, reason = "libuv sees only the start of a `Handle`")]
extern "C" {
    fn uv_poll_init_socket(event_loop: *mut c_void, poll: *const Handle, socket: RawSocket) -> c_int;
    fn uv_poll_start(
        poll: *const Handle,
        events: c_int,
        ready: unsafe extern "C" fn(*const Handle, c_int, c_int),
    ) -> c_int;
    fn uv_timer_init(event_loop: *mut c_void, timer: *const Handle) -> c_int;
    fn uv_timer_start(timer: *const Handle, due: Notice, ms: u64, repeat_ms: u64) -> c_int;
    fn uv_update_time(event_loop: *mut c_void);
    #[cfg(target_os = "linux")]
    fn uv_unref(handle: *const Handle);
    fn uv_close(handle: *const Handle, closed: Notice);
}

#[repr(C)]
struct Handle {
    /// Room for a `uv_poll_t` or a `uv_timer_t` on any platform. It comes first, so libuv's pointer is also a pointer
    /// to this.
    uv: UnsafeCell<[u64; 128]>,
    event_loop: *mut c_void,
    action: Box<dyn Fn()>,
    cleanup: Cell<sys::napi_async_cleanup_hook_handle>,
    stopped: Cell<bool>,
}

/// Runs an action whenever a socket is readable, or a timer is due. Drop it before the socket.
pub struct Watch(Rc<Handle>);

impl Watch {
    fn new(env: Env, action: Box<dyn Fn()>, init: impl FnOnce(&Handle) -> c_int) -> Result<Self> {
        let handle = Rc::new(Handle {
            uv: UnsafeCell::new([0; 128]),
            event_loop: env.get_uv_event_loop()?.cast(),
            action,
            cleanup: Cell::new(null_mut()),
            stopped: Cell::new(false),
        });
        if init(&handle) != 0 {
            return Err(js_error("the event loop refused to watch it"));
        }
        // libuv holds a count on `handle` from here until `on_closed`.
        let argument = Rc::into_raw(handle.clone()).cast_mut().cast();
        let watch = Self(handle);
        // A worker thread that ends with a handle still open would abort the process.
        // SAFETY: `on_closed` removes the hook before it gives up that count.
        check_status!(unsafe {
            sys::napi_add_async_cleanup_hook(env.raw(), Some(on_teardown), argument, watch.0.cleanup.as_ptr())
        })?;
        Ok(watch)
    }

    pub fn socket(env: Env, socket: &impl AsRaw, action: impl Fn() + 'static) -> Result<Self> {
        // SAFETY: this is the loop's thread, and `Handle` has room.
        let init = |poll: &Handle| unsafe { uv_poll_init_socket(poll.event_loop, poll, raw_socket(socket)) };
        let watch = Self::new(env, Box::new(action), init)?;
        // SAFETY: it has just been initialised.
        unsafe { uv_poll_start(Rc::as_ptr(&watch.0), UV_READABLE, on_ready) };
        Ok(watch)
    }

    pub fn timer(env: Env, action: impl Fn() + 'static) -> Result<Self> {
        // SAFETY: this is the loop's thread, and `Handle` has room.
        Self::new(env, Box::new(action), |timer| unsafe { uv_timer_init(timer.event_loop, timer) })
    }

    /// Makes a timer due once, in `ms` from now.
    pub fn set(&self, ms: u64) {
        // SAFETY: `timer` initialised the handle, and libuv refuses to start one that is closing.
        unsafe {
            uv_update_time(self.0.event_loop);
            uv_timer_start(Rc::as_ptr(&self.0), act, ms, 0);
        }
    }

    /// Lets the process end while this is still watching.
    #[cfg(target_os = "linux")]
    pub fn unref(self) -> Self {
        // SAFETY: `new` initialised the handle.
        unsafe { uv_unref(Rc::as_ptr(&self.0)) };
        self
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: `new` initialised the handle.
        unsafe { stop(Rc::as_ptr(&self.0)) }
    }
}

unsafe fn stop(handle: *const Handle) {
    if !(*handle).stopped.replace(true) {
        uv_close(handle, on_closed);
    }
}

unsafe extern "C" fn on_teardown(_: sys::napi_async_cleanup_hook_handle, handle: *mut c_void) {
    stop(handle.cast());
}

unsafe extern "C" fn on_closed(handle: *const Handle) {
    let cleanup = Rc::from_raw(handle).cleanup.get();
    sys::napi_remove_async_cleanup_hook(cleanup);
}

unsafe extern "C" fn on_ready(poll: *const Handle, status: c_int, _events: c_int) {
    // libuv stops watching after an ICMP error. The action's read clears that error.
    if status < 0 {
        uv_poll_start(poll, UV_READABLE, on_ready);
    }
    act(poll);
}

unsafe extern "C" fn act(handle: *const Handle) {
    let _ = catch_unwind(AssertUnwindSafe(&(*handle).action));
}

/// A JavaScript function that an action may call.
pub struct Callback {
    env: sys::napi_env,
    function: sys::napi_ref,
}

impl Callback {
    pub fn new(env: Env, callback: JsFunction) -> Result<Self> {
        let mut function = null_mut();
        // SAFETY: both come from the call that is running.
        check_status!(unsafe { sys::napi_create_reference(env.raw(), callback.raw(), 1, &mut function) })?;
        Ok(Self { env: env.raw(), function })
    }

    pub fn call(&self) {
        let (mut scope, mut function, mut result) = (null_mut(), null_mut(), null_mut());
        // SAFETY: this is the loop's thread, and no watch acts once its environment is torn down.
        unsafe {
            sys::napi_open_handle_scope(self.env, &mut scope);
            sys::napi_get_reference_value(self.env, self.function, &mut function);
            let called = sys::napi_make_callback(self.env, null_mut(), function, function, 0, null_mut(), &mut result);
            if called == sys::Status::napi_pending_exception {
                sys::napi_get_and_clear_last_exception(self.env, &mut result);
                sys::napi_fatal_exception(self.env, result);
            }
            sys::napi_close_handle_scope(self.env, scope);
        }
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        // SAFETY: it is dropped by a call, a finalizer or a cleanup hook, all of which precede the environment's end.
        unsafe { sys::napi_delete_reference(self.env, self.function) };
    }
}
