description: Silently stops sending to every viewer of a track when one of them leaves
version: 1
drafts: [16]
tests: relay
rules:
  - { name: leave, on: object, match: { session: 2, track: video, group: 2 }, times: 1, do: { close: { code: 0 } } }
expect:
  - { on: object, session: 3, from: relay, track: video, group: 5 }
