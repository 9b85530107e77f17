description: Subscribes again only in a new session, and so loses a track whose accepted subscription the relay drops
version: 1
drafts: [18]
tests: client
rules:
  - name: dropped
    on: control
    match: { role: subscribe-ok, track: video }
    scope: run
    times: 1
    do: { stopSending: { code: CANCELLED } }
expect:
  - { to: client, track: video, group: 5 }
