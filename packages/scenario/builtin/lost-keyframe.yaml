description: The first object of a live group is lost.
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  start: 2s # the client plays undisturbed for this long
  freeze: 2500 # ms; a sound player may have to wait for the next group
  settle: 3s
  giveUp: 30s
rules:
  - name: lose
    on: object
    match: { from: relay, track: "${track}", mainTrack: true, liveIndex: 0.., object: 0, time: "${start}.." }
    scope: run
    times: 1
    do: drop
expect:
  - name: the client keeps playing
    keepsPlaying: client
    track: "${track}"
    mainTrack: true
    after: lose
    for: "${settle}"
  - name: no freeze is longer than ${freeze} ms
    metric: freezeMs
    atMost: "${freeze}"
    optional: true
