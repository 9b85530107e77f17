description: Forgets a request that timed out without cancelling it, and crashes when its reply comes
version: 1
drafts: [18]
tests: client
rules:
  - name: outage
    on: control
    match: { role: subscribe-ok, track: catalog }
    scope: run
    times: 1
    do: { blackhole: { for: 2500ms } }
