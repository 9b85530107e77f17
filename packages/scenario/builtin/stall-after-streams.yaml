description: After some streams the client gets no more, while its control stream stays alive.
x-report: https://github.com/moq-dev/moq/issues/2388
version: 1
tests: client
vars:
  streams: 30 # in the report it was about 7000
  recover: 10s
transport:
  relay: { maxUniStreams: 100 }
rules:
  # At the stall the relay still has some credit, which cannot be taken back. To the client, the fault begins here.
  - name: rest-of-credit
    on: stream-open
    match: { from: relay }
    skip: "${streams}"
    do: { reject: { code: 0 } }
  - name: stall
    on: stream-open
    match: { from: relay }
    every: "${streams}"
    times: 1
    optional: true # a client may notice before the credit has run out
    do: { stallStreams: { from: relay } }
expect:
  - name: the client notices, and connects again
    event: SessionStarted
    after: rest-of-credit
    within: "${recover}"
