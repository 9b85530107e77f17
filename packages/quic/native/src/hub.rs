//! Memory that JavaScript shares, and the one function through which it makes the calls that every packet or
//! stream needs. Node's API takes longer to check a call's arguments than most of these calls take.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use napi::bindgen_prelude::{Float64Array, Int32Array, Uint8Array};
use napi::{Env, JsFunction, Result};
use napi_derive::napi;
use quinn_proto::Dir;

use crate::state::Slot;
use crate::streams::stream;

/// The values of `Call` in hub.ts.
const POLL: u8 = 0;
const TRANSMIT: u8 = 1;
const NEXT_ACKNOWLEDGED: u8 = 2;
const READ: u8 = 3;
const WRITE: u8 = 4;
const READ_DATAGRAM: u8 = 5;
const SEND_DATAGRAM: u8 = 6;
const OPEN: u8 = 7;
const FINISH: u8 = 8;
const SET_PRIORITY: u8 = 9;

/// hub.ts says what each array is for.
#[napi(object)]
pub struct Memory {
    pub registers: Float64Array,
    pub results: Float64Array,
    pub stirred: Int32Array,
    pub inbox: Uint8Array,
    pub outbox: Uint8Array,
}

pub(crate) struct Board {
    pub memory: RefCell<Memory>,
    /// By the number that JavaScript knows each by. A number is free again once nothing refers to its connection.
    slots: RefCell<Vec<Weak<Slot>>>,
    pub free_numbers: RefCell<Vec<usize>>,
}

impl Board {
    pub fn enrol(&self, make: impl FnOnce(usize) -> Slot) -> Rc<Slot> {
        let mut slots = self.slots.borrow_mut();
        let number = self.free_numbers.borrow_mut().pop().unwrap_or(slots.len());
        let slot = Rc::new(make(number));
        let length = slots.len().max(number + 1);
        slots.resize(length, Weak::new());
        slots[number] = Rc::downgrade(&slot);
        slot
    }

    fn slot(&self, number: f64) -> Option<Rc<Slot>> {
        self.slots.borrow().get(number as usize)?.upgrade()
    }

    /// None if the connection is gone, or has nothing to give.
    fn answer(&self, memory: &mut Memory) -> Option<f64> {
        let Memory { registers, results, inbox, outbox, .. } = memory;
        let [call, number, a, b, c, d] = *registers.first_chunk()?;
        let slot = self.slot(number)?;
        match call as u8 {
            POLL => Some(slot.poll(results) as f64),
            TRANSMIT => {
                slot.transmit().map(|report| results.iter_mut().zip(report).map(|(to, n)| *to = n).count() as f64)
            }
            NEXT_ACKNOWLEDGED => slot.with(|state| Some(u64::from(state.acknowledged.lock().ok()?.pop()?) as f64))?,
            READ => {
                let out = inbox.get_mut(b as usize..(b + c) as usize)?;
                slot.with(|state| state.read(stream(a as i64), out, d != 0.0, results))
            }
            WRITE => slot.with(|state| state.write(stream(a as i64), &outbox[..b as usize]) as f64),
            READ_DATAGRAM => slot.with(|state| state.read_datagram(&mut inbox[a as usize..]))?.map(|size| size as f64),
            SEND_DATAGRAM => slot.with(|state| state.send_datagram(&outbox[..a as usize]))?.then_some(0.0),
            OPEN => {
                slot.with(|state| state.quic.streams().open(if a != 0.0 { Dir::Uni } else { Dir::Bi }))?.map(|_| 0.0)
            }
            FINISH => slot.with(|state| state.quic.send_stream(stream(a as i64)).finish())?.ok().map(|()| 0.0),
            SET_PRIORITY => {
                slot.with(|state| state.quic.send_stream(stream(a as i64)).set_priority(b as i32))?.ok().map(|()| 0.0)
            }
            _ => None,
        }
    }
}

#[napi]
pub struct Hub {
    pub(crate) board: Rc<Board>,
}

#[napi]
impl Hub {
    #[napi(constructor)]
    pub fn new(memory: Memory) -> Self {
        let (slots, free_numbers) = Default::default();
        Self { board: Rc::new(Board { memory: RefCell::new(memory), slots, free_numbers }) }
    }

    #[napi]
    pub fn set_inbox(&self, inbox: Uint8Array) {
        self.board.memory.borrow_mut().inbox = inbox;
    }

    /// Makes the function. It leaves its answer, or -1, in the first register.
    #[napi]
    pub fn caller(&self, env: Env) -> Result<JsFunction> {
        let board = self.board.clone();
        env.create_function_from_closure("call", move |_| {
            let memory = &mut *board.memory.borrow_mut();
            memory.registers[0] = board.answer(memory).unwrap_or(-1.0);
            Ok(())
        })
    }
}
