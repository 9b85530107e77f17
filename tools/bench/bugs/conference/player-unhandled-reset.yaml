description: Crashes if a subgroup's stream is reset after its header
version: 1
drafts: [16]
tests: client
rules:
  - { name: reset, on: object, match: { track: video, group: 2, object: 7 }, times: 1, do: { reset: { code: 2 } } }
