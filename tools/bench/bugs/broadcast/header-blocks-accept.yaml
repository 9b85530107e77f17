description: Reads each stream's header before it accepts the next stream
version: 1
drafts: [18]
tests: client
rules:
  - name: idle-stream
    on: object
    match: { track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { openStream: { to: client, kind: uni, end: open } }
expect:
  - { received: { from: relay } }
