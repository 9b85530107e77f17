description: The relay dies between the two SETUP messages, and again when the client redials.
x-report: https://github.com/openmoq/moqx/pull/737
version: 1
drafts: [7.., lite-05..] # earlier moq-lite has no SETUP
tests: client
giveUpAfter: "${giveUp}"
vars:
  session: 1
  death: { close: { code: 1, reason: gone } } # or { blackhole: {} }, to go silent
  redial: 10s
  giveUp: 30s
rules:
  # Clients that start together have all dialled by the time of the death, so none of them looks like a redial.
  - name: no-setup
    on: control
    match: { session: "${session}", from: relay, role: setup }
    optional: true
    do: { delay: { by: 20s, then: drop } }
  - name: death
    when: { rule: no-setup, phase: arrived, plus: 500ms }
    do: "${death}"
  # A client that starts late does look like one. Only a client that redials gets past this too.
  - name: second-death
    on: control
    match: { from: relay, role: setup, after: death }
    scope: run
    times: 1
    do: "${death}"
expect:
  - name: the client dials again
    event: SessionStarted
    after: death
    within: "${redial}"
  - name: the client dials a third time
    event: SessionStarted
    after: second-death
    within: "${redial}"
