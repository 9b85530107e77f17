// Runs every connection that has work, once per tick. All listeners run before anything is sent, so what they
// write shares packets.

/** A connection, as the scheduler sees it. */
export interface Task {
  /** The scheduler's own mark, which starts at zero. */
  lastRun: number;
  /** Takes in events and calls listeners. */
  process(): void;
  /** Sends packets. Calls no listener. */
  transmit(): void;
}

let toProcess: Task[] = [];
const toTransmit: Task[] = [];
let runs = 1;
let scheduled = false;

/** Asks for `task` to run before Node next waits for I/O. */
export function schedule(task: Task): void {
  toProcess.push(task);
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
  let next = 0;
  try {
    while (next < toProcess.length) {
      const task = toProcess[next++] as Task;
      if (task.lastRun !== runs) toTransmit.push(task);
      task.lastRun = runs;
      task.process();
    }
  } catch (error) {
    // A listener threw. The exception is its own, but the work after it must still be done.
    toProcess = toProcess.slice(next - 1);
    process.nextTick(run);
    throw error;
  }
  toProcess = [];
  scheduled = false;
  runs++;
  // Last first: forwarded data leaves before the acknowledgement of the packet that brought it.
  for (let task = toTransmit.pop(); task; task = toTransmit.pop()) task.transmit();
}
