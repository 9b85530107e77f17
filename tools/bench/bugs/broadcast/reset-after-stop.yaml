description: Crashes if the publisher resets a group that a viewer has stopped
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
  - name: reset
    on: object
    match: { from: client, track: video, group: 3, object: 2 }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
