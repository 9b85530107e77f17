// The part of hpack.js that QPACK shares with HPACK: prefixed integers and strings, at any bit offset.
declare module "hpack.js" {
  interface Decoder {
    push(bytes: Buffer): void;
    isEmpty(): boolean;
    decodeBit(): number;
    decodeInt(): number;
    /** Reads the Huffman bit, the length and the string. */
    decodeStr(): Buffer | number[];
  }
  const hpack: { decoder: { create(): Decoder } };
  export default hpack;
}
