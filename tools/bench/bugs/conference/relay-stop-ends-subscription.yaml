description: Silently ends a viewer's subscription if that viewer stops one of its streams
version: 1
drafts: [16]
tests: relay
rules:
  - name: stop
    on: object
    match: { from: relay, track: video, group: 2, object: 5 }
    scope: run
    times: 1
    do: { stopSending: { code: 1 } }
expect:
  - { longestGap: 2s, track: video, from: relay }
