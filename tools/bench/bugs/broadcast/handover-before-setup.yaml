description: Crashes if the session that it dials after GOAWAY is not set up when it leaves the old one
version: 1
drafts: [18]
tests: client
rules:
  - name: goaway
    on: object
    match: { track: video, group: 3, object: 0 }
    scope: run
    times: 1
    do: { inject: { to: client, message: GOAWAY } }
  - name: late-setup
    on: control
    match: { from: relay, session: 2, role: setup }
    scope: run
    times: 1
    do: { delay: 2s }
