description: A group arrives after the one that follows it.
x-report: https://github.com/moq-dev/moq/pull/3271
version: 1
vars:
  track: video
  older: 1 # counted from the first group that the client gets
  newer: 2
  lead: 50ms
  settle: 1s
marks:
  - { name: newer-group, on: object, match: { from: relay, track: "${track}", groupIndex: "${newer}" } }
rules:
  - name: older-group
    on: stream-header
    match: { from: relay, track: "${track}", groupIndex: "${older}" }
    do: { openWhen: { rule: newer-group, plus: "${lead}", timeout: 20s } }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: older-group
    for: "${settle}"
