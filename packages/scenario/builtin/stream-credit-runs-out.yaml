description: A publishing client uses up its stream credit, and gets no more for a while.
x-report: https://github.com/qumo-dev/gomoqt/pull/211
version: 1
vars:
  credit: 100
  stall: 5s # long enough for the publisher to use up the credit
  total: 120 # more than the credit
  patience: 30s
transport:
  client: { maxUniStreams: "${credit}" }
rules:
  - name: no-more-credit
    on: stream-open
    match: { from: client }
    times: 1
    do: { stallStreams: { from: client, for: "${stall}" } }
expect:
  - name: the publisher goes on once it has credit
    on: stream-open
    from: client
    atLeast: "${total}"
    after: no-more-credit
    within: "${patience}"
