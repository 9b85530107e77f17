description: Does not forward a group that comes after a newer one
version: 1
drafts: [18]
tests: relay
rules:
  - name: late-group
    on: stream-header
    match: { from: client, track: video, group: 3 }
    scope: run
    times: 1
    do: { openAfter: 1200ms }
expect:
  - { from: relay, track: video, group: 3 }
