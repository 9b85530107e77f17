description: Crashes if the FETCH with which it repairs a reset subgroup is refused
version: 1
drafts: [16]
tests: client
rules:
  - name: reset
    on: object
    match: { stream: subgroup, track: video, group: 2, object: 8 }
    times: 1
    do: { reset: { code: 2 } }
  # The origin has no such track, so it refuses.
  - name: refuse
    on: control
    match: { role: fetch, fields: { fetchType: 1 } }
    times: 1
    do: { edit: { standalone: { trackName: gone } } }
