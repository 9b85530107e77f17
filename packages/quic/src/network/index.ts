export type { PacketCounters } from "./lane.js";
export { Network, type NetworkOptions } from "./network.js";
export { networkPresets } from "./presets.js";
export type { Impairments, NetworkSettings } from "./settings.js";
