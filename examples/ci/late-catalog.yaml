description: The catalog arrives before its SUBSCRIBE_OK. The player must still ask for the video.
version: 1
marks:
  - { name: catalog, on: object, match: { track: catalog } }
rules:
  - name: late-ok
    on: control
    match: { role: subscribe-ok, track: catalog }
    do: { hold: { until: { rule: catalog, plus: 50ms } } }
expect:
  - { role: subscribe, from: client, track: video, after: late-ok, within: 20s }
