description: Takes replies to come in the order of its requests, and so mixes up two tracks
version: 1
drafts: [18]
tests: client
rules:
  - name: late-reply
    on: control
    match: { role: subscribe-ok, track: video }
    scope: run
    times: 1
    do: { delay: 100ms }
