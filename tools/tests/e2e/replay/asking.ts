// The requests that a Subscriber has no call for, as each protocol spells them.

import { isLite } from "./rig.js";

export const NAMESPACE = ["live", "cam"].map((part) => Buffer.from(part));
const TRACK = { namespace: NAMESPACE, trackName: Buffer.from("video") };

export const from =
  (first, last = 99) =>
  (draft) =>
    !isLite(draft) && draft >= first && draft <= last;
export const canPause = from(11);
export const canJoin = from(8, 19);
export const canFill = from(20);

/** With no `start`, the next object. `end` is a group, and is included. */
function filterOf(draft, { start, end }) {
  if (isLite(draft)) {
    const [first, last] = [
      start === undefined ? 0 : start + Number(draft !== "lite-06"),
      end === undefined ? 0 : end + 1,
    ];
    return draft < "lite-05" ? { startGroup: first, endGroup: last } : { groupStart: first, groupEnd: last };
  }
  const endGroupDelta = end === undefined ? undefined : end - start;
  if (from(20, 21)(draft)) return { startGroup: start ?? 0, startObject: 0, endGroupDelta };
  if (start === undefined) return { filterType: draft >= 22 ? 5 : 2 };
  if (draft >= 22) return { filterType: end === undefined ? 2 : 3, startGroup: start, startObject: 0, endGroupDelta };
  const begin = draft >= 11 ? { startLocation: { group: start, object: 0 } } : { startGroup: start, startObject: 0 };
  const finish = draft >= 17 ? { endGroupDelta } : { endGroup: end, ...(draft === 7 && end && { endObject: 0 }) };
  return { filterType: end === undefined ? 3 : 4, ...begin, ...finish };
}

function parametersOf(draft, { filter, forward, fillFrom }) {
  const fill = fillFrom && { LOCATION_FILTER: filterOf(draft, { start: fillFrom }) };
  return {
    ...(filter && { [draft >= 19 ? "LOCATION_FILTER" : "SUBSCRIPTION_FILTER"]: filterOf(draft, filter) }),
    ...(forward !== undefined && (draft >= 23 ? { PAUSED: !forward } : { FORWARD: forward })),
    ...(fill && { FILL_PARAMETERS: draft >= 23 ? fill : { numberOfParameters: 1, parameters: fill } }),
  };
}

function updateOf(draft, wish, ids) {
  const { filter: { start = 0, end } = {}, forward = true } = wish;
  const endGroup = end === undefined ? 0 : end + 1;
  if (isLite(draft)) return filterOf(draft, wish.filter);
  if (draft <= 10) return { subscribeId: ids.subscription, startGroup: start, endGroup };
  const related = { 14: "subscriptionRequestId", 15: "subscriptionRequestId", 16: "existingRequestId" }[draft];
  return {
    requestId: draft <= 13 ? ids.subscription : ids.next(),
    ...(related && { [related]: ids.subscription }),
    ...(draft <= 14
      ? { startLocation: { group: start }, endGroup, forward }
      : { parameters: parametersOf(draft, wish) }),
  };
}

/** Sends the request that `intent` gives, with its fields changed by `change`. */
function ask({ session }, intent, change = (fields) => fields) {
  const { codec } = session;
  const compose = (whole) => {
    const { type, ...fields } = codec.compose(whole);
    return codec.buildMessage(type, change(fields));
  };
  session.codec = new Proxy(codec, {
    get: (_, name) => (name === "compose" ? compose : (codec[name]?.bind?.(codec) ?? codec[name])),
  });
  const { requestId, exchange } = session.request((id) => ({ trackAlias: id + 50n, requestId: id, ...intent }));
  session.codec = codec;
  const answers = [];
  exchange.onMessage = (facts) => answers.push(facts);
  exchange.onAbort = () => answers.push({ role: "aborted" });
  exchange.onFin = () => exchange.finish();
  return { requestId, exchange, answers, roles: () => answers.map(({ role }) => role) };
}

/** Takes a request ID for an update, which the session does not count by itself. */
function nextId({ session }) {
  const { afterSetup } = session;
  session.afterSetup = () => {};
  const { requestId } = session.request((id) => ({ role: "subscribe", requestId: id, trackAlias: 0n, ...TRACK }));
  session.afterSetup = afterSetup;
  return requestId;
}

export function subscribe(client, wish = {}) {
  const { draft, session } = client;
  const request = ask(client, { role: "subscribe", ...TRACK }, (fields) => {
    if (from(15)(draft)) return { ...fields, parameters: parametersOf(draft, wish) };
    return {
      ...fields,
      ...(wish.filter && filterOf(draft, wish.filter)),
      ...(wish.forward === false && { forward: 0 }),
    };
  });
  const [type] = [...session.codec.messages].find(([, { roles }]) => roles.includes("request-update"));
  const ids = { subscription: request.requestId, next: () => nextId(client) };
  const update = (change) =>
    request.exchange.sendMessage(session.codec.buildMessage(type, updateOf(draft, change, ids)));
  return { ...request, update };
}

/** Asks for the subscription's first group, and `groupsBack` before it. */
export function joiningFetch(client, requestId, groupsBack) {
  const range = { start: { group: 0n, object: 0n }, end: { group: 0n } };
  const { draft } = client;
  const joining = {
    [draft <= 11 ? "joiningSubscribeId" : "joiningRequestId"]: requestId,
    [draft <= 10 ? "precedingGroupOffset" : "joiningStart"]: groupsBack,
  };
  const intent = { role: "fetch", ...TRACK, range, groupOrder: "ascending" };
  return ask(client, intent, (fields) => ({ ...fields, fetchType: 2, standalone: undefined, joining }));
}

export const trackStatus = (client, name = "video") =>
  ask(client, { role: "track-status", ...TRACK, trackName: Buffer.from(name) });

export const namespacesUnder = (client, prefix) =>
  ask(client, { role: "subscribe-namespace", namespace: [Buffer.from(prefix)] }, (fields) =>
    "subscribeOptions" in fields ? { ...fields, subscribeOptions: 1 } : fields,
  );
