description: Crashes if a stream is reset while it waits for SUBSCRIBE_OK
version: 1
drafts: [18]
tests: client
rules:
  - name: late-reply
    on: control
    match: { role: subscribe-ok, track: video }
    scope: run
    times: 1
    do: { delay: 500ms }
  - name: reset
    on: object
    match: { from: relay, alias: 2, group: 0, object: 1 }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
