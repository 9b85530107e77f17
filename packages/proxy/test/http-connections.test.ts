import { EventEmitter } from "node:events";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { boundConnections, keepOpen } from "../src/http/connections.js";

test("past 1,024 connections the oldest is cut, unless it carries an event stream", () => {
  const server = new EventEmitter();
  const cutAll = boundConnections(server);
  const sockets = Array.from({ length: 1026 }, () => new PassThrough());
  keepOpen({ socket: sockets[0] });
  for (const socket of sockets) server.emit("connection", socket);
  expect(sockets.flatMap(({ destroyed }, index) => (destroyed ? index : []))).toEqual([1, 2]);
  cutAll();
  expect(sockets.every(({ destroyed }) => destroyed)).toBe(true);
});
