description: Closes its healthy new session if the relay closes the old one after GOAWAY
version: 1
drafts: [16]
tests: client
rules:
  - name: goaway
    on: object
    match: { session: 1, track: video, group: 2, object: 0 }
    times: 1
    do: { inject: { to: client, message: GOAWAY } }
  - name: close-old
    on: object
    match: { session: 1, track: video, group: 2, object: 16 }
    times: 1
    do: { close: { code: 0 } }
expect:
  - { never: { event: SessionEnded, by: client, session: 2, time: ..6s } }
