description: Sends a viewer no more groups once it has stopped one
version: 1
drafts: [18]
tests: relay
rules:
  - name: stop
    on: object
    match: { from: relay, session: 2, track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { stopSending: { code: CANCELLED } }
expect:
  - { from: relay, session: 2, track: video, group: 4, after: stop, within: 3s }
