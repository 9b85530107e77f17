description: One stream ends with FIN after no bytes, and the next in the middle of its header.
x-report: https://github.com/facebookexperimental/moxygen/issues/92
version: 1
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  from: relay # the publishing side; "client" tests the relay
  start: 2s # by then it is clear which track is the main one
  settle: 5s # long enough for both faults and a whole stream
  giveUp: 30s
rules:
  - name: empty
    on: stream-header
    match: { from: "${from}", track: "${track}", mainTrack: true, liveIndex: 0.., time: "${start}.." }
    times: 1
    do: { finish: { bytes: 0 } }
  - name: mid-header
    on: stream-header
    match: { from: "${from}", track: "${track}", mainTrack: true, liveIndex: 0.., time: "${start}.." }
    times: 1
    optional: true # the receiver may rightly have closed the session by now
    do: { finish: { bytes: 2 } }
expect:
  - name: no connection is lost without a close
    never: { event: SessionEnded, fields: { failed: true } }
    after: empty
    for: "${settle}"
  - name: a client that stays gets the later groups
    received: { track: "${track}", mainTrack: true, liveIndex: 0.., object: 0 }
    after: empty
    for: "${settle}"
    optional: true
