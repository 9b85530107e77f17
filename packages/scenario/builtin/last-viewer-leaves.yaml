description: The only viewer leaves, and the relay must unsubscribe from the publisher. Both dial the proxy.
x-report: https://github.com/cloudflare/moq-rs/issues/191
version: 1
vars:
  track: { glob: "*" }
  watch: 500ms
  within: 5s
sessions:
  publisher: { sends: PUBLISH_NAMESPACE }
  viewer: { sends: SUBSCRIBE }
marks:
  - { name: watching, on: object, match: { session: viewer, from: relay, track: "${track}" } }
rules:
  - name: viewer-leaves
    when: { rule: watching, plus: "${watch}" }
    do: { close: { code: 0 } }
expect:
  - name: the relay unsubscribes
    role: unsubscribe
    session: publisher
    from: relay
    track: "${track}"
    after: viewer-leaves
    within: "${within}"
