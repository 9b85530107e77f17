description: PUBLISH_DONE overtakes the last streams of its track.
x-report: https://github.com/cloudflare/moq-rs/pull/214
version: 1
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  from: relay # the publishing side
  groups: 1.. # which groups are late, counted from 0; the track must end within 30 s of the first
  lead: 100ms
  giveUp: 60s
marks:
  - { name: done, on: control, match: { from: "${from}", role: publish-done, track: "${track}" } }
rules:
  # The streams are held and not dropped: dropping one would make the message's Stream Count wrong.
  # It counts by groupIndex, since a short track that is sent at once has no live edge.
  - name: late-streams
    on: stream-header
    match: { from: "${from}", track: "${track}", groupIndex: "${groups}" }
    do: { openWhen: { rule: done, plus: "${lead}" } }
expect:
  - name: the receiver reads the late streams
    never: { on: stream-end, from: "${from}", track: "${track}", stream: subgroup, end: stopped }
    after: late-streams
    for: 500ms
  - name: the client gets the late groups
    received: late-streams
    optional: true
