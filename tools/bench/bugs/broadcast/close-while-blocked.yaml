description: Crashes if a viewer's session ends while a stream waits for credit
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
  - name: leave
    when: { time: 6700ms }
    match: { session: 2 }
    scope: run
    do: { close: { code: 0 } }
