description: Crashes if an object arrives before the SUBSCRIBE_OK that names its alias
version: 1
drafts: [16]
tests: client
rules:
  - { name: late-ok, on: control, match: { role: subscribe-ok, track: video }, times: 1, do: { delay: 300ms } }
