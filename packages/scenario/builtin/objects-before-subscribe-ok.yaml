description: A track's first object reaches the client before its SUBSCRIBE_OK.
x-report: https://github.com/openmoq/moq-playa/pull/1
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" } # a one-object catalog shows the bug best
  lead: 50ms
  settle: 1s
  giveUp: 30s
marks:
  - { name: data, on: object, match: { from: relay, track: "${track}" } }
  - { name: answered, to: client, role: subscribe-ok, track: "${track}" }
rules:
  - name: later-ok
    on: control
    match: { from: relay, role: subscribe-ok, after: data }
    do: pass
  - name: late-ok
    on: control
    match: { from: relay, role: subscribe-ok, track: "${track}" }
    optional: true # a client may close at the early object, and never get this
    do: { hold: { until: { rule: data, plus: "${lead}", timeout: 5s } } }
  - name: later-object
    on: object
    match: { after: answered }
    do: pass
  # The fault has happened once this has left. The delay only makes it a rule that must fire.
  - name: early-object
    on: object
    match: { from: relay, track: "${track}" }
    times: 1
    do: { delay: 1ms }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: early-object
    for: "${settle}"
  # Not of ${track}, which may be a catalog with no second group.
  - name: the client keeps playing
    keepsPlaying: client
    after: early-object
    for: "${settle}"
  - name: the client gets the early object
    received: early-object
    optional: true
