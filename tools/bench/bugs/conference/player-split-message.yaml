description: Crashes if a control message arrives in more than one read
version: 1
drafts: [16]
tests: client
rules:
  - { name: split, on: control, match: { role: subscribe-ok }, times: 1, do: { slice: { bytes: 3, gap: 20ms } } }
