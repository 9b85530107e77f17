//! Glue between Node and quinn-proto. It starts no thread, and keeps a connection going by itself while there is no
//! news; what is sent, and in what order, is decided in TypeScript. `src/native.ts` and `src/hub.ts` have the other side.

#[cfg(target_os = "linux")]
pub mod alarm;
mod config;
mod congestion;
pub mod connection;
mod datagrams;
mod drive;
pub mod endpoint;
pub mod hub;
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
