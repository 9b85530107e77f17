description: Knows only control and subgroup streams, and so closes the session on a padding stream
version: 1
drafts: [18]
tests: client
rules:
  - name: padding
    on: object
    match: { track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { openStream: { to: client, kind: uni, hex: f0132b3e2800000000, end: fin } }
expect:
  - { never: { event: SessionEnded, by: client }, after: padding, for: 2s }
