description: Takes a close with no error as the end of the broadcast, and does not dial again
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
expect:
  - { event: SessionStarted, after: close }
