description: A publishing client uses up its stream credit, and gets no more for a while.
x-report: https://github.com/qumo-dev/gomoqt/pull/211
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  credit: 6
  spent: 4 # two less than the credit
  stall: 14s # the publisher must use up its credit within this time
  pause: 2s # and then waits at least this long
  patience: 20s
  giveUp: 60s
transport:
  client: { maxUniStreams: "${credit}" }
rules:
  - name: no-more-credit
    on: stream-open
    match: { from: client }
    times: 1
    do: { stallStreams: { from: client, for: "${stall}" } }
  - name: credit-spent
    on: stream-open
    match: { from: client, time: "..${stall}" }
    every: "${spent}"
    times: 1
    optional: true
    do: { stallStreams: { from: client, for: "${pause}" } }
expect:
  - name: the publisher goes on once it has credit
    keepsPlaying: relay
    after: no-more-credit
    for: "${pause}"
    within: "${patience}"
