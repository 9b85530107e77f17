description: Crashes if a stream is reset after GOAWAY
version: 1
drafts: [18]
tests: client
rules:
  - name: goaway
    on: object
    match: { track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { inject: { to: client, message: GOAWAY } }
  - name: reset
    on: object
    match: { session: 1, track: video, group: 3, object: 2 }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
