description: A request's stream is reset, and the reply that was on it is lost.
x-report: https://github.com/moq-dev/moq/pull/2673
version: 1
drafts: 17.. # earlier drafts reply on the control stream, which cannot be reset
tests: client
giveUpAfter: "${giveUp}"
vars:
  reply: request-error # or another role, such as subscribe-ok
  code: 0
  settle: 1s
  giveUp: 30s
rules:
  - name: lost-reply
    on: control
    match: { from: relay, stream: request, role: "${reply}" }
    times: 1
    do: { reset: { code: "${code}" } }
expect:
  # The request may have been its only one, so the client need not be playing.
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: lost-reply
    for: "${settle}"
