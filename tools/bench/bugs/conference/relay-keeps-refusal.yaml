description: Refuses a track for ever once the publisher has refused it once
version: 1
drafts: [16]
tests: relay
rules:
  # The publisher has no such track, so it refuses.
  - name: refuse
    on: control
    match: { from: relay, role: subscribe, track: catalog }
    scope: run
    times: 1
    do: { edit: { trackName: gone } }
