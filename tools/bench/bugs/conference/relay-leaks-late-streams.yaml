description: Never ends the streams whose credit came too late, and so runs out of credit for good
version: 1
drafts: [16]
tests: relay
transport:
  relay: { maxUniStreams: 4 }
rules:
  - name: no-credit
    on: object
    match: { session: 2, from: relay, track: video, group: 1 }
    times: 1
    do: { stallStreams: { from: relay, for: 4500ms } }
expect:
  - { on: object, session: 2, from: relay, track: video, group: 7 }
