description: No fault. It is decided once the client has played for that long, which suits making a recording.
version: 1
vars: { length: 15s }
marks:
  - { name: live, on: object, match: { track: 0.m4s, liveIndex: 0.., object: 0 } }
expect:
  - { keepsPlaying: client, after: live, for: "${length}" }
