description: Crashes if audio comes before the first video frame
version: 1
drafts: [18]
tests: client
rules:
  - name: late-video
    on: object
    match: { track: video, group: 0, object: 0 }
    scope: run
    times: 1
    do: { delay: 300ms }
