description: Large objects arrive in many small writes.
x-report: https://github.com/openmoq/moqx/issues/123
version: 1
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  size: 10kB..
  slice: 4KiB
  gap: 0ms
  settle: 1s
  giveUp: 30s
rules:
  - name: slices
    on: object
    match: { track: "${track}", size: "${size}", liveIndex: 0.. }
    do: { slice: { bytes: "${slice}", gap: "${gap}" } }
expect:
  # If one is, its StreamEnded event says which side ended it, and after how many bytes.
  - name: no live stream is reset or stopped
    never: { on: stream-end, track: "${track}", stream: subgroup, liveIndex: 0.., end: [reset, stopped] }
    after: slices
    for: "${settle}"
  - name: the receiver goes on taking media
    keepsPlaying: receiver
    track: "${track}"
    mainTrack: true
    after: slices
    for: "${settle}"
  - name: the client gets the sliced objects
    received: slices
    after: slices
    for: "${settle}"
    optional: true
