description: The publisher gets STOP_SENDING for a subgroup, and must not open it again.
x-report: https://github.com/moq-wg/moq-transport/issues/1368
version: 1
vars:
  track: video
  from: relay # the publishing side
  group: 1 # counted from 0
  subgroup: 0
  code: 1
  settle: 1s
rules:
  - name: stop
    on: object
    match: { from: "${from}", track: "${track}", groupIndex: "${group}", subgroup: "${subgroup}" }
    times: 1
    do: { stopSending: { code: "${code}" } }
expect:
  - name: the subgroup is not opened again
    never: { on: stream-header, from: "${from}", track: "${track}", groupIndex: "${group}", subgroup: "${subgroup}" }
    after: stop
    for: "${settle}"
