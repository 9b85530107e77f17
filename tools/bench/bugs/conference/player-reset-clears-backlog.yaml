description: Loses all of a track's early objects if one of its streams is reset before SUBSCRIBE_OK arrives
version: 1
drafts: [16]
tests: client
rules:
  - { name: late-ok, on: control, match: { role: subscribe-ok, track: video }, times: 1, do: { delay: 1500ms } }
  - { name: reset, on: object, match: { stream: subgroup, group: 1, object: 5 }, times: 1, do: { reset: { code: 2 } } }
expect:
  - { received: { from: relay } }
