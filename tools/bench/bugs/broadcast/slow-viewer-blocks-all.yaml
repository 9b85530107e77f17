description: Opens all viewers' streams in one loop, so that one with no stream credit starves the rest
version: 1
drafts: [18]
tests: relay
transport:
  relay: { maxUniStreams: 6 }
rules:
  - name: no-credit
    on: object
    match: { from: relay, session: 2, track: video, group: 3 }
    scope: run
    times: 1
    do: { stallStreams: { from: relay, for: 6s } }
expect:
  - { from: relay, session: 3, track: video, group: 7, time: ..8s }
