description: The relay dies between the two SETUP messages, in one session only.
x-report: https://github.com/openmoq/moqx/pull/737
version: 1
drafts: [7.., lite-05..] # earlier moq-lite has no SETUP
vars:
  session: 1
  death: { close: { code: 1, reason: gone } } # or { blackhole: {} }, to go silent
  redial: 10s
rules:
  - name: death
    on: control
    match: { session: "${session}", from: relay, role: setup }
    do: "${death}"
expect:
  - name: the client dials again
    event: SessionStarted
    after: death
    within: "${redial}"
