description: Crashes if a request is more than 50 ms ahead of its session's SETUP
version: 1
drafts: [18]
tests: relay
rules:
  - name: late-setup
    on: control
    match: { from: client, session: 2, role: setup }
    scope: run
    times: 1
    do: { delay: 200ms }
