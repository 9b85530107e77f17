description: The rate steps down for a while, and then up again.
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  start: 2s # the client plays undisturbed for this long
  rate: 100kbit
  for: 2s
  freeze: 4500 # ms; the step, and the wait for the next group
  settle: 4s # from the step down, so keep it longer than the step
  giveUp: 30s
rules:
  - name: step
    on: object
    match: { from: relay, liveIndex: 0.., time: "${start}.." }
    scope: run
    times: 1
    do: { throttle: { rate: "${rate}", for: "${for}" } }
expect:
  - name: the client keeps playing
    keepsPlaying: client
    after: step
    for: "${settle}"
  - name: no freeze is longer than ${freeze} ms
    metric: freezeMs
    atMost: "${freeze}"
    optional: true
