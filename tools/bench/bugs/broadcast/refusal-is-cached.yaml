description: Keeps a failed subscription to the publisher, and so refuses that track for ever
version: 1
drafts: [18]
tests: relay
rules:
  - name: no-reply
    on: control
    match: { from: client, role: subscribe-ok, track: audio }
    scope: run
    times: 1
    do: { reset: { code: EXCESSIVE_LOAD } }
expect:
  - { from: relay, track: audio, group: 5 }
