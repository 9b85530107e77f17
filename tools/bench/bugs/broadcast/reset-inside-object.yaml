description: Crashes on a reset inside an object, though not between objects
version: 1
drafts: [18]
tests: client
rules:
  - name: cut
    on: object
    match: { track: video, group: 3, object: 1 }
    scope: run
    times: 1
    do: { truncate: { bytes: 50, code: CANCELLED } }
