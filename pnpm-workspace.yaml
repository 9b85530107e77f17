packages:
  - packages/*
  - test-matrix
  - tools/*
  - examples

updateNotifier: false
savePrefix: ""
autoInstallPeers: false
onlyBuiltDependencies:
  - esbuild
