//! What happens when a socket is readable or a connection's timer is due. JavaScript is called only for a connection
//! that has news, or that it waits on. Acknowledgements, retransmissions and keep-alives need no more than this.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::rc::Rc;
use std::time::{Duration, Instant};

use quinn_proto::{DatagramEvent, EcnCodepoint};

use crate::endpoint::{Packet, Shared};
use crate::socket::Route;
use crate::state::Slot;

/// The values of `Signal` in native.ts, which stand beside connection handles.
const PACKETS_WAITING: i32 = -1;
const PORT_CLOSED: i32 = -2;

/// A timer that is later than this was held up by other work.
const STALL: Duration = Duration::from_millis(2);

/// Reads a batch. Lists the connections that it touched, and what it has to signal.
fn receive(shared: &mut Shared, touched: &mut Vec<Rc<Slot>>, stirred: &mut Vec<i32>) {
    let Some(socket) = shared.socket() else { return };
    let now = Instant::now();
    let outcome = socket.receive(|meta, packet, copy| {
        let route = Route { remote: meta.addr, local: meta.dst_ip };
        let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        match shared.route(now, route, ecn, copy) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                let Some(slot) = shared.slot(handle) else { return };
                if slot.with(|state| state.diverted) == Some(true) {
                    return shared.packets.push(Packet::new(Some(handle), route, packet));
                }
                slot.with(|state| state.quic.handle_event(event));
                if !touched.last().is_some_and(|last| Rc::ptr_eq(last, slot)) {
                    touched.push(slot.clone());
                }
            }
            Some(DatagramEvent::NewConnection(incoming)) => {
                shared.quic.ignore(incoming);
                shared.packets.push(Packet::new(None, route, packet));
            }
            _ => {}
        }
    });
    if !shared.packets.is_empty() {
        stirred.push(PACKETS_WAITING);
    }
    if outcome.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
        stirred.push(PORT_CLOSED);
    }
}

fn turn(shared: &RefCell<Shared>, reads: bool, due: Option<Rc<Slot>>) {
    let (mut touched, mut stirred) = std::mem::take(&mut shared.borrow_mut().lists);
    if reads {
        receive(&mut shared.borrow_mut(), &mut touched, &mut stirred);
    }
    for slot in touched.drain(..).chain(due) {
        if slot.gather() != Some(false) || slot.transmit().is_none() {
            stirred.extend(slot.handle.get().map(|handle| handle.0 as i32));
        }
    }
    let callback = {
        let shared = &mut *shared.borrow_mut();
        let count = stirred.len() as i32;
        if count > 0 {
            let places = &mut shared.board.memory.borrow_mut().stirred;
            places.iter_mut().zip([count].iter().chain(&stirred)).for_each(|(place, each)| *place = *each);
        }
        stirred.clear();
        shared.lists = (touched, stirred);
        shared.open.as_ref().filter(|_| count > 0).map(|open| open.callback.clone())
    };
    callback.inspect(|callback| callback.call());
}

pub(crate) fn on_readable(shared: &RefCell<Shared>) {
    turn(shared, true, None);
}

pub(crate) fn on_timer(slot: Rc<Slot>) {
    // After a stall, read the socket first: the acknowledgement that this timer waits for may be there.
    let stalled = slot.timer_due.take().is_some_and(|due| due.elapsed() > STALL);
    turn(&slot.shared.clone(), stalled, Some(slot));
}
