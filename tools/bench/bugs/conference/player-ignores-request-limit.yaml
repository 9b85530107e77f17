description: Sends requests beyond its limit if MAX_REQUEST_ID is late
version: 1
drafts: [16]
tests: client
rules:
  - name: late-credit
    on: control
    match: { from: relay, role: max-request-id }
    do: { delay: { by: 500ms, letPass: true } }
expect:
  - { never: { event: Violation, by: client, fields: { level: must } } }
