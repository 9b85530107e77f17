description: Keeps views of a buffer that the next read overwrites, and so corrupts a split object
version: 1
drafts: [18]
tests: client
rules:
  - name: sliced
    on: object
    match: { track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { slice: { bytes: 400, gap: 5ms } }
