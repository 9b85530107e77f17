description: After some thousands of streams the client gets no more, while its control stream stays alive.
x-report: https://github.com/moq-dev/moq/issues/2388
version: 1
vars:
  streams: 7000
  recover: 10s
transport:
  relay: { maxUniStreams: 100 }
rules:
  # At the stall the relay still has some credit, which cannot be taken back.
  - name: rest-of-credit
    on: stream-open
    match: { from: relay }
    skip: "${streams}"
    optional: true
    do: { reject: { code: 0 } }
  - name: stall
    on: stream-open
    match: { from: relay }
    every: "${streams}"
    times: 1
    do: { stallStreams: { from: relay } }
expect:
  - name: the client notices, and connects again
    event: SessionStarted
    after: stall
    within: "${recover}"
