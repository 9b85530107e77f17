description: Crashes if a viewer subscribes while a lost publisher has not yet come back
version: 1
drafts: [16]
tests: relay
rules:
  - { name: lose, on: object, match: { session: 1, track: video, group: 2 }, times: 1, do: { close: { code: 0 } } }
  - { name: slow-return, on: control, match: { from: client, role: setup, session: 4 }, do: { delay: 1s } }
