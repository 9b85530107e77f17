export { Replay, type ReplayOptions } from "./replay.js";
