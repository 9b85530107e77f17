description: PUBLISH_DONE overtakes the last streams of its track.
x-report: https://github.com/cloudflare/moq-rs/pull/214
version: 1
vars:
  track: { glob: "*" }
  from: relay # the publishing side
  groups: 1.. # which groups are late, counted from 0; the track must end within 30 s of the first
  lead: 100ms
marks:
  - { name: done, on: control, match: { from: "${from}", role: publish-done, track: "${track}" } }
rules:
  # The streams are held and not dropped: dropping one would make the message's Stream Count wrong.
  - name: late-streams
    on: stream-header
    match: { from: "${from}", track: "${track}", groupIndex: "${groups}" }
    do: { openWhen: { rule: done, plus: "${lead}" } }
expect:
  # A receiver can also lose them in silence, so have your command check its objects.
  - name: the receiver reads the late streams
    never: { on: stream-end, from: "${from}", track: "${track}", stream: subgroup, end: stopped }
    after: done
    for: 500ms
