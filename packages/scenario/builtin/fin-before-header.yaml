description: One stream ends with FIN after no bytes, and the next in the middle of its header.
x-report: https://github.com/facebookexperimental/moxygen/issues/92
version: 1
vars:
  track: { glob: "*" }
  from: relay # the publishing side; "client" tests the relay
  settle: 1s
rules:
  - name: empty
    on: stream-header
    match: { from: "${from}", track: "${track}", groupIndex: 1 }
    times: 1
    do: { finish: { bytes: 0 } }
  - name: mid-header
    on: stream-header
    match: { from: "${from}", track: "${track}", groupIndex: 2 }
    times: 1
    optional: true # the receiver may rightly have closed the session by now
    do: { finish: { bytes: 2 } }
expect:
  - name: no connection is lost without a close
    never: { event: SessionEnded, fields: { failed: true } }
    after: empty
    for: "${settle}"
