description: A track's first object reaches the client before its SUBSCRIBE_OK.
x-report: https://github.com/openmoq/moq-playa/pull/1
version: 1
vars:
  track: { glob: "*" } # a one-object catalog shows the bug best
  lead: 50ms
  settle: 1s
marks:
  - { name: data, on: object, match: { from: relay, track: "${track}" } }
rules:
  - name: late-ok
    on: control
    match: { from: relay, role: subscribe-ok, track: "${track}" }
    times: 1
    do: { hold: { until: { rule: data, plus: "${lead}", timeout: 5s } } }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: late-ok
    for: "${settle}"
