description: A stream is reset before its first byte, once unidirectional and once bidirectional.
x-report: https://github.com/moq-dev/moq/pull/2721
version: 1
tests: "${to}"
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  to: client # the side that takes the media; "relay" tests the relay
  start: 2s # how long it takes media undisturbed
  settle: 1s # how long it must stay afterwards
  giveUp: 30s
marks:
  - { name: playing, to: "${to}", track: "${track}" }
  # Up to draft 15, a peer may close the session on a second bidirectional stream.
  - { name: more-bidi-streams, event: DraftAgreed, fields: { draft: [16.., { glob: "lite-*" }] } }
rules:
  - name: empty-uni
    when: { rule: playing, plus: "${start}" }
    do: { openStream: { to: "${to}", kind: uni, end: reset, code: 0 } }
  - name: empty-bidi
    when: { rule: empty-uni, plus: 50ms }
    match: { after: more-bidi-streams }
    optional: true
    do: { openStream: { to: "${to}", kind: bidi, end: reset, code: 0 } }
expect:
  - name: the ${to} keeps its session
    never: { event: SessionEnded, by: "${to}" }
    after: empty-uni
    for: "${settle}"
  - name: the ${to} goes on taking media
    keepsPlaying: "${to}"
    after: empty-uni
    for: "${settle}"
