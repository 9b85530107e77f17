description: Hangs if its session ends while it waits for SETUP
version: 1
drafts: [18]
tests: client
rules:
  - name: close
    on: control
    match: { from: relay, role: setup }
    scope: run
    times: 1
    do: { close: { code: 0 } }
