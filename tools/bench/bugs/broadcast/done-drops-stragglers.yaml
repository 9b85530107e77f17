description: Forwards nothing that comes after the publisher's PUBLISH_DONE
version: 1
drafts: [18]
tests: relay
rules:
  - name: late-group
    on: stream-header
    match: { from: client, track: video, group: 11 }
    scope: run
    times: 1
    do: { openAfter: 900ms }
expect:
  - { from: relay, track: video, group: 11 }
