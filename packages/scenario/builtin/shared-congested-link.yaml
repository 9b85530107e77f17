description: All subscribers share one link that is too slow for their media.
x-report: https://github.com/moq-dev/moq/issues/3491
version: 1
vars:
  rate: 1Mbit
  settle: 5s
shaping:
  buckets:
    - { name: link, rate: "${rate}", scope: shared }
  classes:
    - { name: media, match: { from: relay }, bucket: link }
marks:
  - { name: congested, event: Shaped }
expect:
  - name: the client keeps its session
    never: { event: SessionEnded, by: client }
    after: congested
    for: "${settle}"
