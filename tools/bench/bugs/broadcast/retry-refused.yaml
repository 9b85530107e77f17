description: Asks again after one failed subscription, but crashes if that fails too
version: 1
drafts: [18]
tests: client
rules:
  - name: first
    on: control
    match: { role: subscribe-ok, track: audio }
    scope: run
    times: 1
    do: { reset: { code: EXCESSIVE_LOAD } }
  - name: second
    on: control
    match: { role: subscribe-ok, track: audio }
    scope: run
    times: 1
    do: { reset: { code: EXCESSIVE_LOAD } }
