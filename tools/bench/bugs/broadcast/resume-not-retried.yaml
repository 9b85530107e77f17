description: Asks again for a refused track in its first session, but gives the track up after a redial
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
  - name: no-reply
    on: control
    match: { session: 2, role: subscribe-ok, track: audio }
    scope: run
    times: 1
    do: { reset: { code: EXCESSIVE_LOAD } }
expect:
  - { to: client, track: audio, group: 11 }
