description: A group that comes before SUBSCRIBE_OK is lost
version: 1
tests: client
marks:
  - { name: data, on: object, match: { from: relay } }
rules:
  - name: late-reply
    on: control
    match: { role: subscribe-ok }
    do: { hold: { until: { rule: data, plus: 50ms } } }
expect:
  - { to: client, group: 0 }
  - { received: { group: 0 }, strict: true }
