description: All subscribers share one link that is too slow for their media.
x-report: https://github.com/moq-dev/moq/issues/3491
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  rate: 1Mbit
  start: 2s # the verdict is about the time after this
  settle: 5s
  recover: 20s
  freeze: 1000 # ms; nothing is lost, so no player has to wait for the next group
  giveUp: 30s
shaping:
  buckets:
    - { name: link, rate: "${rate}", scope: shared }
  classes:
    - { name: media, match: { from: relay }, bucket: link }
marks:
  # By then it is clear which track is the main one.
  - { name: congested, event: Shaped, time: "${start}.." }
  - { name: queued, on: object, match: { from: relay, time: "${start}.." } }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: congested
    for: "${settle}"
  - name: the client keeps playing
    keepsPlaying: client
    after: congested
    for: "${settle}"
    within: "${recover}"
  # On a very slow link this keeps the run open until the client has had frames enough to report a freeze.
  - name: the client gets through the queue
    keepsPlaying: client
    after: { rule: queued, phase: forwarded }
    within: "${recover}"
  - name: no freeze is longer than ${freeze} ms
    metric: freezeMs
    atMost: "${freeze}"
    optional: true
