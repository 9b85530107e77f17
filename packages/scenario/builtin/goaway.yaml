description: The relay sends GOAWAY with no URI, and goes on serving. The client may move to a new session or stay.
version: 1
drafts: [7.., lite-04..] # earlier moq-lite has no GOAWAY
tests: client
giveUpAfter: "${giveUp}"
vars:
  start: 2s # the client plays undisturbed for this long
  settle: 2s
  recover: 5s
  giveUp: 30s
rules:
  - name: goaway
    on: object
    match: { from: relay, liveIndex: 0.., time: "${start}.." }
    scope: run
    times: 1
    do: { inject: { to: client, message: GOAWAY } }
expect:
  - name: the client keeps playing
    keepsPlaying: client
    after: goaway
    for: "${settle}"
    within: "${recover}"
