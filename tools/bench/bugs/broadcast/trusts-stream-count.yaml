description: Hangs at a track's end if PUBLISH_DONE counts a stream that never came
version: 1
drafts: [18]
tests: client
rules:
  - name: lost-group
    on: stream-header
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { reject: { code: CANCELLED } }
