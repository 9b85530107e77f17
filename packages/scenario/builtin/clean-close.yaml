description: The relay closes the session with no error while its tracks are still live, as at a restart.
version: 1
tests: client
giveUpAfter: "${giveUp}"
vars:
  start: 2s # the client plays undisturbed for this long
  settle: 1s
  recover: 8s
  giveUp: 30s
rules:
  - name: close
    on: object
    match: { from: relay, liveIndex: 0.., time: "${start}.." }
    scope: run
    times: 1
    do: { close: { code: 0 } }
expect:
  - name: the client dials again and plays
    keepsPlaying: client
    after: close
    for: "${settle}"
    within: "${recover}"
