description: Takes no more streams once one has ended before its header
version: 1
drafts: [16]
tests: client
rules:
  - { name: empty, when: { time: 2s }, do: { openStream: { to: client, kind: uni, end: reset, code: 0 } } }
expect:
  - { received: { from: relay } }
