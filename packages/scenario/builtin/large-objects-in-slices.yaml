description: Large objects arrive in many small writes.
x-report: https://github.com/openmoq/moqx/issues/123
version: 1
vars:
  track: { glob: "*" }
  size: 100kB..
  slice: 4KiB
  gap: 0ms
  settle: 1s
rules:
  - name: slices
    on: object
    match: { track: "${track}", size: "${size}" }
    do: { slice: { bytes: "${slice}", gap: "${gap}" } }
expect:
  # If one is, its StreamEnded event says which side ended it, and after how many bytes.
  - name: no stream is reset or stopped
    never: { on: stream-end, track: "${track}", stream: subgroup, end: [reset, stopped] }
    after: slices
    for: "${settle}"
