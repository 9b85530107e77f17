description: Crashes if an object from the publisher arrives after its PUBLISH_DONE
version: 1
drafts: [16]
tests: relay
rules:
  - { name: late-object, on: object, match: { from: client, track: video, group: 7, object: 18 }, do: { delay: 800ms } }
