description: Takes a FIN on a request's stream as its cancellation
version: 1
drafts: [18]
tests: relay
rules:
  - name: half-close
    on: control
    match: { from: client, session: 2, role: subscribe, track: video }
    do: { finish: { bytes: 1000 } }
expect:
  - { from: relay, session: 2, track: video, group: 5 }
