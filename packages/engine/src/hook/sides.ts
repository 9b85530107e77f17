import type { Side } from "./hook.js";

export const SIDES: readonly Side[] = ["client", "relay"];

export function otherSide(side: Side): Side {
  return side === "client" ? "relay" : "client";
}

export function perSide<T>(make: (side: Side) => T): Record<Side, T> {
  return { client: make("client"), relay: make("relay") };
}
