description: A stream is reset before its first byte, once unidirectional and once bidirectional.
x-report: https://github.com/moq-dev/moq/pull/2721
version: 1
vars:
  track: { glob: "*" }
  settle: 1s # how long the client must stay afterwards
marks:
  - { name: playing, on: object, match: { track: "${track}" } }
rules:
  - name: empty-uni
    when: playing
    do: { openStream: { to: client, kind: uni, end: reset, code: 0 } }
  - name: empty-bidi
    when: { rule: playing, plus: 50ms }
    do: { openStream: { to: client, kind: bidi, end: reset, code: 0 } }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: empty-uni
    for: "${settle}"
