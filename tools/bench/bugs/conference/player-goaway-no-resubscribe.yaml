description: Moves to a new session on GOAWAY, and subscribes to nothing there
version: 1
drafts: [16]
tests: client
rules:
  - name: goaway
    on: object
    match: { track: video, group: 1, object: 4 }
    scope: run
    times: 1
    do: { inject: { to: client, message: GOAWAY } }
expect:
  - { role: subscribe, from: client, track: video, after: goaway, within: 3s }
