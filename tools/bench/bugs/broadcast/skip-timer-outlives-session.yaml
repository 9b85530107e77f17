description: Crashes if its session ends while it waits for a missing group
version: 1
drafts: [18]
tests: client
rules:
  - name: lost-group
    on: stream-header
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { reject: { code: CANCELLED } }
  - name: close
    on: object
    match: { track: audio, group: 4, object: 0 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
