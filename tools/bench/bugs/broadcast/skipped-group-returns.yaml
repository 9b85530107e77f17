description: Crashes if a group comes after it has stopped waiting for it
version: 1
drafts: [18]
tests: client
rules:
  - name: late-group
    on: stream-header
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { openAfter: 1500ms }
