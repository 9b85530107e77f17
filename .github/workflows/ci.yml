name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # The check of the packages installs from this clone, so it must not be shallow.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: "20.20"
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: .ci/run
