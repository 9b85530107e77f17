description: Waits for ever if the catalog's group is lost
version: 1
drafts: [18]
tests: client
rules:
  - name: lost-catalog
    on: object
    match: { track: catalog }
    scope: run
    times: 1
    do: { reset: { code: CANCELLED } }
