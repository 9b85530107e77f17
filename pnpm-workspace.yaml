packages:
  - packages/*
  - test-*
  - tools/*
  - examples

updateNotifier: false
savePrefix: ""
autoInstallPeers: false
onlyBuiltDependencies:
  - esbuild
