description: Gives objects to the wrong track if they outrun SUBSCRIBE_OK in a session that replaces another
version: 1
drafts: [16]
tests: client
rules:
  - { name: lose, on: object, match: { session: 1, track: video, group: 2 }, times: 1, do: { close: { code: 0 } } }
  - {
      name: late-ok,
      on: control,
      match: { session: 2, role: subscribe-ok, track: audio },
      times: 1,
      do: { delay: 400ms },
    }
expect:
  - { received: { from: relay, session: 2 } }
