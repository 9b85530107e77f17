description: Stops playing every other track when one subscription fails
version: 1
drafts: [18]
tests: client
rules:
  - name: no-reply
    on: control
    match: { role: subscribe-ok, track: audio }
    scope: run
    times: 1
    do: { reset: { code: EXCESSIVE_LOAD } }
expect:
  - { to: client, track: video, group: 11 }
