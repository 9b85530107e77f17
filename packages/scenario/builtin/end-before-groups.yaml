description: A subscription's stream ends before the last groups of its track have arrived.
version: 1
drafts: lite-03..
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  from: relay # the publishing side
  groups: 1.. # which groups are late, counted from 0; the track must end within 30 s of the first
  lead: 100ms
  giveUp: 60s
marks:
  # The FIN follows any SUBSCRIBE_END, and says that the publisher has sent every group. They may still be on their way.
  - name: ended
    on: stream-end
    match: { from: "${from}", track: "${track}", stream: request, end: fin, fields: { requestRole: subscribe } }
rules:
  - name: late-groups
    on: stream-header
    match: { from: "${from}", track: "${track}", groupIndex: "${groups}" }
    do: { openWhen: { rule: ended, plus: "${lead}" } }
expect:
  - name: the receiver reads the late groups
    never: { on: stream-end, from: "${from}", track: "${track}", stream: subgroup, end: stopped }
    after: late-groups
    for: 500ms
  - name: the client gets the late groups
    received: late-groups
    optional: true
