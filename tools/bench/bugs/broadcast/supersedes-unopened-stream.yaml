description: Crashes if a group begins while the one before still waits for stream credit
version: 1
drafts: [18]
tests: relay
transport:
  relay: { maxUniStreams: 6 }
rules:
  - name: no-credit
    on: object
    match: { from: relay, session: 2, track: video, group: 3 }
    scope: run
    times: 1
    do: { stallStreams: { from: relay, for: 4s } }
