description: Gives the decoder the same frame again when a new subscription restarts its group
version: 1
drafts: [18]
tests: client
rules:
  - name: close
    on: object
    match: { track: video, group: 3, object: 1 }
    scope: run
    times: 1
    do: { close: { code: 0 } }
