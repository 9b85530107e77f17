description: A group that comes after PUBLISH_DONE is lost
version: 1
tests: client
rules:
  - { name: done, on: control, match: { role: publish-done }, do: { delay: 1ms } }
  # A player that leaves at PUBLISH_DONE never lets this rule fire.
  - name: late-group
    on: stream-header
    match: { from: relay, group: 5 }
    optional: true
    do: { openWhen: { rule: done, plus: 100ms } }
expect:
  - { to: client, group: 5, object: 2 }
