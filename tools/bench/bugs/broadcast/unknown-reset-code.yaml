description: Closes the session on a reset code that it does not know
version: 1
drafts: [18]
tests: client
rules:
  - name: reset
    on: object
    match: { track: video, group: 3, object: 1 }
    scope: run
    times: 1
    do: { reset: { code: 0x9d } }
expect:
  - { never: { event: SessionEnded, by: client }, after: reset, for: 2s }
