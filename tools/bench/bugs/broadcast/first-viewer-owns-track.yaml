description: Starves a track's other viewers when its first one leaves
version: 1
drafts: [18]
tests: relay
rules:
  - name: leave
    on: object
    match: { from: relay, session: 2, track: video, group: 3 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
expect:
  - { from: relay, session: 3, track: video, group: 5 }
