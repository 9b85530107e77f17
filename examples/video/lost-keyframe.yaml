description: A live keyframe is lost. The player may lose that group, and must then play on.
version: 1
rules:
  - name: lose
    on: object
    match: { track: 0.m4s, liveIndex: 3, object: 0 }
    do: drop
expect:
  - { never: { event: SessionEnded, by: client }, after: lose, for: 3s }
  - { keepsPlaying: client, after: lose, for: 3s }
  - { metric: freezeMs, atMost: 2000, after: lose, for: 3s }
