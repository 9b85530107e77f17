description: Answers only the last of the viewers that wait for the publisher's SUBSCRIBE_OK
version: 1
drafts: [18]
tests: relay
rules:
  - name: late-reply
    on: control
    match: { from: client, role: subscribe-ok, track: video }
    scope: run
    times: 1
    do: { delay: 1500ms }
expect:
  - { from: relay, session: 2, track: video, group: 5 }
