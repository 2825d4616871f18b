# A tag like v0.1.0 makes a draft release. docs/releasing.md has the other steps.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: rustup update stable && rustup default stable
      - name: The tag is the crate's version
        run: . scripts/lib.sh && [[ $GITHUB_REF_NAME == "v$(version)" ]]
      - run: scripts/release
      - run: python3 packaging/check.py
      # Each system makes the launcher's npm package, and one copy is enough.
      - if: matrix.os != 'ubuntu-24.04'
        run: rm target/dist/pairtty-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/*
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum pairtty* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes pairtty* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
