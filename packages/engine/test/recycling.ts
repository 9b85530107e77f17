// Makes a connection reuse memory as eagerly as the contract allows: it copies what is written, and overwrites every
// chunk that its listener can spare. A view that was kept by mistake then shows as changed bytes.

function overwriting(stream) {
  const listen = stream.listen.bind(stream);
  stream.listen = (listener) =>
    listen({
      end: () => listener.end(),
      reset: (code, details) => listener.reset(code, details),
      data(bytes) {
        const chunk = new Uint8Array(bytes);
        listener.data(chunk);
        if (!listener.spare?.()) return;
        chunk.fill(0xdb);
        recycled.bytes += chunk.length;
      },
    });
  return stream;
}

function copying(stream) {
  const write = stream.write.bind(stream);
  return Object.assign(stream, { copiedAll: true, write: (bytes) => write(new Uint8Array(bytes)) });
}

const both = ({ send, receive }) => ({ send: copying(send), receive: overwriting(receive) });

/** How much has been overwritten, on all connections. */
export const recycled = { bytes: 0 };

export function recycling(connection) {
  const [listen, openUni, openBidi] = ["listen", "openUni", "openBidi"].map((name) =>
    connection[name].bind(connection),
  );
  return Object.assign(connection, {
    openUni: () => copying(openUni()),
    openBidi: () => both(openBidi()),
    listen: (listener) =>
      listen({
        ...listener,
        uniStream: (stream) => listener.uniStream(overwriting(stream)),
        bidiStream: (stream) => listener.bidiStream(both(stream)),
      }),
  });
}
