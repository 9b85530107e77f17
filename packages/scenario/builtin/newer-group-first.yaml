description: A group arrives after the one that follows it.
x-report: https://github.com/moq-dev/moq/pull/3271
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  older: 1 # counted from 0, among the live groups
  newer: 2
  lead: 50ms
  needs: older-group # or newer-group, for a player that may skip what is late
  settle: 1s
  giveUp: 30s
marks:
  - name: newer-group
    on: object
    match: { from: relay, track: "${track}", mainTrack: true, liveIndex: "${newer}" }
rules:
  - name: older-group
    on: stream-header
    match: { from: relay, track: "${track}", mainTrack: true, liveIndex: "${older}" }
    do: { openWhen: { rule: newer-group, plus: "${lead}", timeout: 20s } }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: older-group
    for: "${settle}"
  - name: the client keeps playing
    keepsPlaying: client
    track: "${track}"
    mainTrack: true
    after: older-group
    for: "${settle}"
  - name: the client gets the group
    received: "${needs}"
    optional: true
