export { type ConnectedPair, connectedPair, type NetworkOptions, type PairOptions } from "./pair.js";
export { memoryTransport } from "./transport.js";
export { VirtualClock } from "./virtual-clock.js";
