description: A stream that is reset before its first byte ends the session
version: 1
tests: client
rules:
  - name: empty-stream
    on: object
    match: { group: 1, object: 0 }
    do: { openStream: { to: client, kind: uni, end: reset } }
expect:
  - { to: client, group: 5 }
