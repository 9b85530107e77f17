description: Crashes if a viewer's session ends while it waits for the publisher's SUBSCRIBE_OK
version: 1
drafts: [18]
tests: relay
rules:
  - name: late-reply
    on: control
    match: { from: client, role: subscribe-ok, track: video }
    scope: run
    times: 1
    do: { delay: 1s }
  - name: leave
    when: { time: 700ms }
    match: { session: 2 }
    scope: run
    do: { close: { code: 0 } }
