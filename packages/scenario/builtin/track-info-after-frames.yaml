description: A track's frames reach the client before the TRACK_INFO that gives their timescale.
version: 1
drafts: lite-05..
tests: client
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  lead: 100ms
  wait: 1s # for a client that subscribes only once it has TRACK_INFO
  settle: 1s
  giveUp: 30s
marks:
  - { name: data, on: object, match: { from: relay, track: "${track}" } }
rules:
  - name: late-info
    on: control
    match: { from: relay, message: TRACK_INFO, track: "${track}" }
    times: 1
    do: { hold: { until: { rule: data, plus: "${lead}", timeout: "${wait}" } } }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: late-info
    for: "${settle}"
  - name: the client keeps playing
    keepsPlaying: client
    after: late-info
    for: "${settle}"
