description: Goes on after one lost group, but stalls after two in a row
version: 1
drafts: [18]
tests: client
rules:
  - name: first
    on: stream-header
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { reject: { code: CANCELLED } }
  - name: second
    on: stream-header
    match: { track: video, group: 4 }
    scope: run
    times: 1
    do: { reject: { code: CANCELLED } }
expect:
  - { received: { from: relay } }
