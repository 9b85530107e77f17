description: The publisher gets STOP_SENDING for a subgroup, and must not open it again.
x-report: https://github.com/moq-wg/moq-transport/issues/1368
version: 1
tests: "${from}"
giveUpAfter: "${giveUp}"
vars:
  track: { glob: "*" }
  from: relay # the publishing side
  group: 1 # counted from 0, among the live groups
  subgroup: 0
  code: 1
  settle: 1s
  giveUp: 30s
rules:
  # A group of one object, such as a catalog's, has ended before it could be stopped.
  - name: stop
    on: object
    match:
      from: "${from}"
      track: "${track}"
      mainTrack: true
      liveIndex: "${group}"
      subgroup: "${subgroup}"
      object: 1..
    times: 1
    do: { stopSending: { code: "${code}" } }
expect:
  - name: the subgroup is not opened again
    never:
      on: stream-header
      from: "${from}"
      track: "${track}"
      mainTrack: true
      liveIndex: "${group}"
      subgroup: "${subgroup}"
    after: stop
    for: "${settle}"
  - name: the ${from} sends later groups
    keepsPlaying: receiver
    track: "${track}"
    mainTrack: true
    after: stop
    for: "${settle}"
