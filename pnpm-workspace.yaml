packages:
  - packages/*
  - test-*
  - tools/*
  - examples

updateNotifier: false
savePrefix: ""
# The HTTP/3 addon of @fails-components/webtransport is an optional peer that downloads a binary.
autoInstallPeers: false
onlyBuiltDependencies:
  - esbuild
