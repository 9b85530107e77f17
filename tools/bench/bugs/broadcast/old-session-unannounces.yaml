description: Forgets a publisher's new session when its old one ends
version: 1
drafts: [18]
tests: relay
rules:
  - name: goaway
    on: object
    match: { from: client, track: video, group: 3 }
    scope: run
    times: 1
    do: { inject: { to: client, message: GOAWAY } }
expect:
  - { from: relay, track: video, group: 11 }
