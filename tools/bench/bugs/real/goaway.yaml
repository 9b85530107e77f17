description: GOAWAY ends playback at once
version: 1
tests: client
rules:
  - name: goaway
    on: object
    match: { group: 1, object: 0 }
    do: { inject: { to: client, message: GOAWAY } }
expect:
  - { to: client, group: 5 }
