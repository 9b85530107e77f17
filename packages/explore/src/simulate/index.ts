export type {
  ClientContext,
  DialSettings,
  ScriptedUpstream,
  Serve,
  SimulatedSuite,
  SimulateOptions,
  Simulation,
  UpstreamSession,
} from "./options.js";
export { simulate } from "./simulate.js";
