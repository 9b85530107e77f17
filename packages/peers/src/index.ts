export type { PeerEvent, ReceivedObject, StreamEnding } from "./events.js";
export type { Delivery, Feed } from "./feed.js";
export type { Name, Namespace, ObjectInput } from "./inputs.js";
export type { OutgoingStream } from "./outgoing-stream.js";
export { type PeerOptions, protocolsFor } from "./peer.js";
export { Publisher, type Track } from "./publisher.js";
export { type Fetch, type FetchOptions, Subscriber, type Subscription } from "./subscriber.js";
