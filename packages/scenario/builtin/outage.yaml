description: Nothing passes for a while, and then all that was held arrives at once.
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  from: relay # the publishing side; "client" tests a publisher
  start: 2s # the client runs undisturbed for this long
  for: 2s
  freeze: 4500 # ms; the outage, and the wait for the next group
  settle: 4s # from the start of the outage, so keep it longer than that
  giveUp: 30s
rules:
  - name: outage
    on: object
    match: { from: "${from}", liveIndex: 0.., time: "${start}.." }
    scope: run
    times: 1
    do: { blackhole: { for: "${for}" } }
expect:
  - name: the media flows again
    keepsPlaying: receiver
    after: outage
    for: "${settle}"
  - name: no freeze is longer than ${freeze} ms
    metric: freezeMs
    atMost: "${freeze}"
    optional: true
