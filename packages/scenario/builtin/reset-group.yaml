description: The stream of a live group is reset part of the way through.
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  start: 2s # the client plays undisturbed for this long
  code: 2 # DELIVERY_TIMEOUT
  freeze: 2500 # ms; a sound player may have to wait for the next group
  settle: 3s
  giveUp: 30s
rules:
  - name: reset
    on: object
    match: { from: relay, track: "${track}", mainTrack: true, liveIndex: 0.., time: "${start}.." }
    scope: run
    skip: 2
    times: 1
    do: { reset: { code: "${code}" } }
expect:
  - name: the client keeps playing
    keepsPlaying: client
    track: "${track}"
    mainTrack: true
    after: reset
    for: "${settle}"
  - name: no freeze is longer than ${freeze} ms
    metric: freezeMs
    atMost: "${freeze}"
    optional: true
