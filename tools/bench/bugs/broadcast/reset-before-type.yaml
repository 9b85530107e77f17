description: Closes the session if a stream ends before its first byte
version: 1
drafts: [18]
tests: client
rules:
  - name: empty-stream
    on: object
    match: { track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { openStream: { to: client, kind: uni, end: reset, code: CANCELLED } }
expect:
  - { never: { event: SessionEnded, by: client }, after: empty-stream, for: 2s }
