description: Hangs at the end if PUBLISH_DONE counts a stream that was reset before its header
version: 1
drafts: [16]
tests: client
rules:
  - name: lost-stream
    on: stream-header
    match: { track: video, group: 3, subgroup: 1 }
    times: 1
    do: { reject: { code: 2 } }
