description: Loses a group whose header comes in more than one read
version: 1
drafts: [18]
tests: client
rules:
  - name: sliced-header
    on: stream-header
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { slice: { bytes: 1, gap: 5ms } }
expect:
  - { received: { from: relay } }
