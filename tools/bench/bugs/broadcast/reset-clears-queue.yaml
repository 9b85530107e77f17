description: Discards the groups that wait behind one that is reset
version: 1
drafts: [18]
tests: client
rules:
  - name: late
    on: object
    match: { track: video, group: 3, object: 2 }
    scope: run
    times: 1
    do: { delay: 500ms }
  - name: reset
    on: stream-end
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
expect:
  - { received: { track: video, group: 4.. } }
