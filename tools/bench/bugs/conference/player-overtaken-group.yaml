description: Crashes if a video group arrives after a newer one
version: 1
drafts: [16]
tests: client
rules:
  - { name: late-group, on: object, match: { track: video, group: 2, object: 0 }, times: 1, do: { delay: 2500ms } }
