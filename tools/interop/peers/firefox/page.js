// The page that Firefox opens. src/firefox.ts joins its lines to a process's input and output.

import { obeyOrders } from "./endpoint.js";
import { subscribe } from "./subscriber.js";

const unsent = [];
let sending = false;

/** One request at a time, so that lines keep their order. */
async function say(line) {
  unsent.push(line);
  if (sending) return;
  sending = true;
  while (unsent.length > 0) await fetch("output", { method: "POST", body: unsent.splice(0).join("\n") });
  sending = false;
}

addEventListener("error", ({ message }) => say(`page: ${message}`));
addEventListener("unhandledrejection", ({ reason }) => say(`page: ${reason}`));

const { role, draft } = Object.fromEntries(new URLSearchParams(location.search));
const take = role === "subscribe" ? subscribe(say, draft) : obeyOrders(say);
new EventSource("input").onmessage = ({ data }) => take(JSON.parse(data));
