description: Keeps an old session's aliases, and so loses a new one's early data
version: 1
drafts: [18]
tests: client
rules:
  - name: close
    on: object
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
  - name: late-reply
    on: control
    match: { session: 2, role: subscribe-ok, track: video }
    scope: run
    times: 1
    do: { delay: 300ms }
expect:
  - { received: { track: video, group: 3, object: 2 } }
