# Builds the QUIC binding on each platform, packs every package with all the bindings, and drafts a GitHub release.
name: Release

on:
  push:
    tags: ["release-*"]

permissions:
  contents: read

jobs:
  binding:
    strategy:
      matrix:
        include:
          # A binding may need the glibc that it was built with, so Linux builds in a container of the oldest supported.
          - { os: ubuntu-24.04, container: "buildpack-deps:jammy", glibc: "2.35" }
          - { os: ubuntu-24.04-arm, container: "buildpack-deps:jammy", glibc: "2.35" }
          - { os: macos-15 }
          - { os: macos-15-intel }
          - { os: windows-2022 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: "20.20"
      - name: Install rustup in the container
        if: matrix.container
        run: |
          curl --proto '=https' --fail --silent --show-error --output "$RUNNER_TEMP/rustup.sh" https://sh.rustup.rs
          sh "$RUNNER_TEMP/rustup.sh" -y --no-modify-path --profile minimal --default-toolchain stable
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: node packages/quic/scripts/build-native.mjs
      - name: Check the glibc that the binding needs
        if: matrix.glibc
        run: .github/check-glibc.sh "${{ matrix.glibc }}" packages/quic/prebuilt/linux-*.node
      - name: Load the binding
        run: node -e "require('./packages/quic/prebuilt/' + process.platform + '-' + process.arch + '.node')"
      - uses: actions/upload-artifact@v4
        with:
          name: binding-${{ matrix.os }}
          # With its record of the sources' hash, so that set-up does not compile it again.
          path: packages/quic/prebuilt/
          if-no-files-found: error

  pack:
    needs: binding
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
      - uses: actions/download-artifact@v4
        with:
          pattern: binding-*
          path: packages/quic/prebuilt
          merge-multiple: true
      - run: npm run check:packages
      - run: npm run tarballs -- "$RUNNER_TEMP"
      - name: Gather the release's files
        run: |
          mkdir release
          mv "$RUNNER_TEMP"/moqtap-packages/moqtap-*.tgz release/
          tar -czf release/moqtap-packages.tar.gz -C "$RUNNER_TEMP" moqtap-packages
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release/
          if-no-files-found: error

  draft:
    needs: pack
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - run: gh release create "$GITHUB_REF_NAME" release/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
