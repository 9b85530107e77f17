description: Crashes if a control message comes in more than one read
version: 1
drafts: [18]
tests: client
rules:
  - name: sliced-reply
    on: control
    match: { role: subscribe-ok, track: video }
    scope: run
    times: 1
    do: { slice: { bytes: 2, gap: 5ms } }
