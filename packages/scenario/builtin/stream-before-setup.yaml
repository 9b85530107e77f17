description: A unidirectional stream reaches the relay while the client's SETUP is still held.
x-report: https://github.com/openmoq/moqx/issues/696
version: 1
drafts: [7.., lite-05..] # earlier moq-lite has no SETUP
tests: relay
giveUpAfter: "${giveUp}"
vars:
  hex: "0500" # a fetch stream's header, which reads the same on every draft
  lead: 200ms
  settle: 1s
  giveUp: 30s
rules:
  - name: late-setup
    on: control
    match: { from: client, role: setup }
    optional: true # the relay may close the session before it gets SETUP
    do: { hold: { until: { rule: early-stream, plus: "${lead}" } } }
  - name: early-stream
    when: { rule: late-setup, phase: arrived }
    do: { openStream: { to: relay, kind: uni, hex: "${hex}", end: fin } }
expect:
  - name: no connection is lost without a close
    never: { event: SessionEnded, fields: { failed: true } }
    after: early-stream
    for: "${settle}"
