description: A publishing client uses up its stream credit, and gets no more for a while.
x-report: https://github.com/qumo-dev/gomoqt/pull/211
version: 1
vars:
  credit: 100
  spent: 98 # two less than the credit
  stall: 10s # the publisher must use up its credit within this time
  pause: 2s # and then waits at least this long
  patience: 20s
transport:
  client: { maxUniStreams: "${credit}" }
rules:
  - name: no-more-credit
    on: stream-open
    match: { from: client }
    times: 1
    do: { stallStreams: { from: client, for: "${stall}" } }
  # Unless this fires too, the credit never ran out, and the run is inconclusive.
  - name: credit-spent
    on: stream-open
    match: { from: client, time: "..${stall}" }
    every: "${spent}"
    times: 1
    do: { stallStreams: { from: client, for: "${pause}" } }
expect:
  - name: the publisher goes on once it has credit
    on: stream-open
    from: client
    atLeast: 2
    after: credit-spent
    within: "${patience}"
