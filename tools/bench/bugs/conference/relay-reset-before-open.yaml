description: Crashes if the publisher resets a subgroup whose stream to a viewer is waiting for credit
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
    do: { stallStreams: { from: relay, for: 4s } }
  - name: reset
    on: object
    match: { from: client, track: video, group: 4, object: 7 }
    times: 1
    do: { reset: { code: 2 } }
