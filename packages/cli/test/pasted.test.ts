import fc from "fast-check";
import { expect, test } from "vitest";
import { parsePasted } from "../src/pasted/bytes.js";
import { inputsOf } from "../src/pasted/inputs.js";

const hexOf = (bytes) => Buffer.from(bytes).toString("hex");

/** The hex of each input, where the text comes a character at a time. */
async function read(text) {
  const found: string[] = [];
  for await (const input of inputsOf(text)) found.push(hexOf(parsePasted(input).bytes));
  return found;
}

test.each([
  "0000  00 01 05 02 80 61 62 63",
  "0000   00 01 05 02 80 61 62 63                           .....abc",
  "0000   00 01 05 02 80 61 62 63   ·····abc",
  "0000   00 01 05 02 80 61   .....a\r\n0006   62 63               bc\r\n",
  "00000000: 0001 0502 8061 6263                      .....abc",
  "00000040: 0001 0502 8061 6263                      .....abc",
  "\t0x0000:  0001 0502 8061 6263                      .....abc",
  "00000000  00 01 05 02 80 61 62 63                           |.....abc|\n00000008\n",
  "b'\\x00\\x01\\x05\\x02\\x80abc'",
  "sent bytearray(b\"\\0\\1\\5\\2\\200\" b'abc')  # the datagram",
  "[0, 1, 5, 2, 128, 97, 98, 99]",
  "[00, 01, 05, 02, 80, 61, 62, 63]",
  "// a datagram\nconst uint8_t data[8] = {\n  0x00, // type (0x00\n  0x01, 5, /* 07 */ 2,\n\n  0x80, 0x61, 0x62, 0x63, // b'abc'\n};",
  "let data: [u8; 8] = [0x00, 0x01, 0x05, 0x02, 0x80, 0x61, 0x62, 0x63];",
  "vec![0x00, 1, 5, 2, 128, 97, 98, 99]",
  "new Uint8Array([0, 1, 5, 2, 0x80, 0x61, 0x62, 0x63])",
  "00 01 05 02 80 61 62 63  # 8 bytes",
  "2026-01-05T10:20:30.123Z DEBUG moq::session: received (8 bytes): 00 01 05 02 80 61 62 63",
  "[10:20:30] [info] feed: 00:01:05:02:80:61:62:63",
  "I0105 10:20:30.123 Session.cpp:88] len=8 hex=0001050280616263",
  "0001 0502 8061 6263",
  "0001  05 02 80 61 62 63",
  "[0001050280\n616263\n]",
  "000000 00 01 05 02 80 61 62 63  >.....abc<\n000008\n",
  "000000 00 01 05 02 80 61\n000006 62 63\n000008\n",
  "got <Buffer 00 01 05 02 80 61 62 63>",
  "Uint8Array(8) [\n  0,   1,  5,  2,\n  128, 97, 98, 99\n]",
  "[0 1 5 2 128 97 98 99]",
])("%j is the same eight bytes, as an argument and on standard input", async (text) => {
  expect(hexOf(parsePasted(text).bytes)).toBe("0001050280616263");
  expect(await read(text)).toEqual(["0001050280616263"]);
});

test.each([
  ["0000 00 01 05", "0000 could be a dump's offset, or bytes"],
  ["0010  00 01 05", "0010 could be a dump's offset, or bytes"],
  ["0000000 0100 0205", "swap each pair of bytes"],
  ["0000  00 01\n0010  05", "line 2 of the dump is at offset 0010, but the lines before it end at 0002"],
  ["0000  00 01 61   ..b", "neither hex nor its bytes' text"],
  ["0000  00 01\n*", "its length is not known"],
  ["00000000  00 01\n*\nf0000000", "stand for more than 8388608 bytes"],
  ["[0, 1, 16]", "16 could be decimal or hex"],
  ["{0x00, 16}", "16 could be decimal or hex"],
  ["recv len=10 00 01", "10 could be the first byte"],
  ["recv size: 10 00 01", "10 could be the first byte"],
  ["recv len = 28;", "28 could be the first byte"],
  ["payload (10) [0x00, 0x01]", "10 could be the first byte"],
  ["recv [10] 00 01", "there is text among the bytes"],
  ["0000000 00 01 05\n0000003", "offsets are octal"],
  ["<Buffer 00 01 ... 50 more bytes>", "left some bytes out"],
  ["Uint8Array(3) [ 0, 1 ]", "does not hold the 3 bytes"],
  ["[10:20:30] 00 01", "10:20:30 could be a time"],
  ["received 10 00 01", "there is text among the bytes"],
  ["00 01 payload: 02", "there is text among the bytes"],
  ["00 01 (two bytes)", "there is text among the bytes"],
  ["b'\\x0'", "\\x is no escape"],
  ["b'\\x00", "no closing quote"],
  ["b'\\x00' + b'\\x01'", "text follows the bytes literal"],
])("%j is refused, and the message says why", (text, why) => {
  expect(() => parsePasted(text)).toThrow(why);
});

test("a star in a dump repeats the line before it", async () => {
  expect(await read("00000000  61 62  |ab|\n*\n00000006  63     |c|\n00000007")).toEqual(["61626162616263"]);
});

test("a Uint8Array is decimal even with no large byte, and the length that xxd -i adds is no input", async () => {
  expect(await read("Uint8Array(2) [ 16, 10 ]")).toEqual(["100a"]);
  expect(await read("unsigned char a[] = {\n  0x01, 0x02\n};\nunsigned int a_len = 2;\n")).toEqual(["0102"]);
});

test("dumps, lists and lines follow each other", async () => {
  expect(await read("0000  01\n0001  02\n0000  03\n04 05\n[0x06,\n0x07]\nb'['\n08")).toEqual([
    "0102",
    "03",
    "0405",
    "0607",
    "5b",
    "08",
  ]);
});

test("any bytes come back from each kind of dump, whatever their text looks like", async () => {
  const tricky = fc.constantFrom(...Buffer.from(" |ab01#/*['\"\\\0"));
  const bytes = fc.array(fc.oneof(fc.nat(255), tricky, tricky), { minLength: 1, maxLength: 50, size: "max" });
  const spaced = (hex, digits) => hex.match(new RegExp(`.{1,${digits}}`, "g")).join(" ");
  const style = fc.constantFrom(
    (at, hex, text) => `${at}: ${spaced(hex, 4).padEnd(39)}  ${text}`,
    (at, hex, text) =>
      `${at}  ${spaced(hex, 2)
        .replace(/^.{24}/, "$& ")
        .padEnd(48)}  |${text}|`,
    (at, hex, text) => `${at.slice(4)}   ${spaced(hex, 2).padEnd(47)}   ${text}`,
  );
  const comesBack = async (given, line) => {
    const dump = hexOf(given)
      .match(/.{1,32}/g)
      .map((hex, index) => {
        const text = Buffer.from(hex, "hex")
          .toString("latin1")
          .replace(/[^ -~]/g, ".");
        return line((16 * index).toString(16).padStart(8, "0"), hex, text);
      });
    expect(await read([dump.join("\n")])).toEqual([hexOf(given)]);
  };
  await fc.assert(fc.asyncProperty(bytes, style, comesBack), { numRuns: 1000 });
});
