description: Hangs if its last stream is reset after PUBLISH_DONE
version: 1
drafts: [18]
tests: client
rules:
  - name: late
    on: object
    match: { track: video, group: 11, object: 2 }
    scope: run
    times: 1
    do: { delay: 500ms }
  - name: reset
    on: stream-end
    match: { track: video, group: 11 }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
