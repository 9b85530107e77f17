//! Glue between Node and quinn-proto. It starts no thread and calls JavaScript only to say that a socket is
//! readable or an alarm is due; all scheduling is in TypeScript. `src/native.ts` has this interface's other side.

#[cfg(target_os = "linux")]
pub mod alarm;
mod config;
mod congestion;
pub mod connection;
mod datagrams;
pub mod endpoint;
mod socket;
mod state;
mod streams;
mod transmit;
mod trust;
mod watch;
mod window;

/// Turns any error into a JavaScript exception with the same text.
fn js_error(cause: impl ToString) -> napi::Error {
    napi::Error::from_reason(cause.to_string())
}

/// Gives freed memory back to the system. glibc keeps whatever lies below its highest live allocation.
#[napi_derive::napi]
pub fn trim_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        extern "C" {
            fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        // SAFETY: it touches only free memory, under the allocator's own lock.
        unsafe { malloc_trim(0) };
    }
}

/// A typed array to fill. napi's macro would take a bare `&mut [T]` for a reference to a class.
type Out<'a, T> = &'a mut [T];
