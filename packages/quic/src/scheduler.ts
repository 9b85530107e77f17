// Runs every connection that has work, once per tick. All listeners run before anything is sent, so what they
// write shares packets.

/** A connection, as the scheduler sees it. */
export interface Task {
  /** Takes in events and calls listeners. */
  process(): void;
  /** Sends packets. Calls no listener. */
  transmit(): void;
}

const toProcess = new Set<Task>();
const toTransmit = new Set<Task>();
let scheduled = false;

/** Asks for `task` to run before Node next waits for I/O. */
export function schedule(task: Task): void {
  toProcess.add(task);
  if (scheduled) return;
  scheduled = true;
  process.nextTick(run);
}

/** Calls `arrive`, then runs at once the tasks that it scheduled. Only for a callback from the event loop itself. */
export function runAfter(arrive: () => void): void {
  scheduled = true;
  try {
    arrive();
  } finally {
    run();
  }
}

function run(): void {
  let current: Task | undefined;
  try {
    for (current of toProcess) {
      toProcess.delete(current);
      toTransmit.add(current);
      current.process();
    }
    current = undefined;
  } finally {
    scheduled = false;
    // A listener threw. The exception is its own, but the work after it must still be done.
    if (current) schedule(current);
  }
  // Last first: forwarded data leaves before the acknowledgement of the packet that brought it.
  const tasks = [...toTransmit].reverse();
  toTransmit.clear();
  for (const task of tasks) task.transmit();
}
