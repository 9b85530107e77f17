description: Leaves half of a reset object in the buffer that the next split object uses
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
  - name: sliced
    on: object
    match: { track: video, group: 5, object: 0 }
    scope: run
    times: 1
    do: { slice: { bytes: 300, gap: 5ms } }
