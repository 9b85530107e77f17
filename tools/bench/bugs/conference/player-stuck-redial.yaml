description: Never dials again if the session that replaces a lost one dies during SETUP
version: 1
drafts: [16]
tests: client
rules:
  - { name: lose, on: object, match: { session: 1, track: video, group: 2 }, times: 1, do: { close: { code: 0 } } }
  - { name: lose-again, on: control, match: { session: 2, from: relay, role: setup }, do: { close: { code: 0 } } }
