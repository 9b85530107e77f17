description: Crashes if both viewers stop the same group
version: 1
drafts: [18]
tests: relay
rules:
  - name: first
    on: object
    match: { from: relay, session: 2, track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { stopSending: { code: CANCELLED } }
  - name: second
    on: object
    match: { from: relay, session: 3, track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { stopSending: { code: CANCELLED } }
