description: Crashes if its session ends while it waits to ask again for a refused track
version: 1
drafts: [18]
tests: client
rules:
  - name: no-reply
    on: control
    match: { role: subscribe-ok, track: audio }
    scope: run
    times: 1
    do: { reset: { code: EXCESSIVE_LOAD } }
  - name: close
    on: object
    match: { track: video, group: 0, object: 0 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
