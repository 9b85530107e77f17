description: Ends a group with FIN although its publisher reset it
version: 1
drafts: [18]
tests: relay
rules:
  - name: reset
    on: object
    match: { from: client, track: video, group: 3, object: 1 }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
expect:
  - { from: relay, track: video, group: 3, end: reset }
