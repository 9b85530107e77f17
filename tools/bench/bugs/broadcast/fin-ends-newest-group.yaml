description: Takes any FIN as the end of the newest group, and drops the rest of that
version: 1
drafts: [18]
tests: client
rules:
  - name: late-fin
    on: stream-end
    match: { track: video, group: 3 }
    scope: run
    times: 1
    do: { delay: 500ms }
expect:
  - { received: { from: relay } }
