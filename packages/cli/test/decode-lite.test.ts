import { expect, test } from "vitest";
import { moqtap } from "./command.js";

const decode = (...args) => moqtap(["decode", "--draft", "moq-lite-05", "--json", "--as", ...args]).json()[0];

test("moq-lite's messages are read by their place in a stream", () => {
  expect(decode("control", "06 06 03 612f62 01 76").messages).toMatchObject([{ type: "TRACK" }]);
  expect(decode("control", "--answers", "track", "05 00 00 0a 43e8").messages).toMatchObject([{ type: "TRACK_INFO" }]);
  expect(decode("control", "--answers", "FETCH", "40c8 01 61").objects).toMatchObject([{ payloadLength: 1 }]);
  expect(decode("stream", "01 01 00").messages).toMatchObject([{ type: "SETUP" }]);
  expect(decode("control", "3f 00").error).toMatch(/--answers and one of ANNOUNCE_REQUEST/);
});
