description: Closes its new session if the relay closes the old one during the handover after GOAWAY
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
  - name: close
    on: object
    match: { session: 1, track: video, group: 4, object: 0 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
expect:
  - { never: { event: SessionEnded, by: client, session: 2, time: ..8s } }
