description: Dials again after its first session ends, but hangs after its second
version: 1
drafts: [18]
tests: client
rules:
  - name: first
    on: object
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
  - name: second
    on: object
    match: { track: video, group: 6 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
