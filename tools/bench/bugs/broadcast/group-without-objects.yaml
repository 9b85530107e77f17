description: Crashes if a group ends after its header and before its first object
version: 1
drafts: [18]
tests: client
rules:
  - name: reset
    on: object
    match: { track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { truncate: { bytes: 50, code: CANCELLED } }
