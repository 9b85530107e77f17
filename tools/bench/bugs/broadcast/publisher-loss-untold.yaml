description: Leaves its viewers' subscriptions open and silent when the publisher's session ends
version: 1
drafts: [18]
tests: relay
rules:
  - name: close
    on: object
    match: { from: client, track: video, group: 3 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
expect:
  - { from: relay, track: video, group: 5 }
