description: Crashes if a group is reset after it has stopped waiting for it
version: 1
drafts: [18]
tests: client
rules:
  - name: stall
    on: object
    match: { track: video, group: 3, object: 2 }
    scope: run
    times: 1
    do: { delay: 1s }
  - name: reset
    on: stream-end
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
