description: The only viewer leaves, and the relay must unsubscribe from the publisher. Both dial the proxy.
x-report: https://github.com/cloudflare/moq-rs/issues/191
version: 1
tests: relay
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  watch: 500ms
  within: 5s
  giveUp: 30s
sessions:
  publisher: { sends: subscribe-ok } # however it announced itself, the relay has subscribed to it
  viewer: { sends: SUBSCRIBE }
marks:
  - { name: watching, on: object, match: { session: viewer, from: relay, track: "${track}" } }
rules:
  - name: viewer-leaves
    when: { rule: watching, plus: "${watch}" }
    do: { close: { code: 0 } }
  # A viewer that came back would give the relay a good reason to stay subscribed.
  - name: stays-away
    on: control
    match: { from: client, role: subscribe, after: viewer-leaves }
    optional: true
    do: drop
expect:
  - name: the relay unsubscribes
    role: unsubscribe
    session: publisher
    from: relay
    track: "${track}"
    after: viewer-leaves
    within: "${within}"
