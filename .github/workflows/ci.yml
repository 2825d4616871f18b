# docs/platforms.md says what each job covers.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: rust:1-bookworm
      # The tests leave orphans, which something must reap.
      options: --init
    env:
      XDG_CACHE_HOME: /tmp/cache
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: .ci/run
      # PuTTY's installer has no PuTTYtel.
      - uses: actions/upload-artifact@v4
        with:
          name: putty
          path: /tmp/cache/pairtty/putty

  # These start without Rust. Two have no apt, and Ubuntu 22.04 has tmux 3.2a.
  distributions:
    strategy:
      matrix:
        include:
          - { image: "fedora:latest", install: dnf install -y gcc tmux }
          - { image: "archlinux:latest", install: pacman -Syu --noconfirm gcc tmux }
          - { image: "ubuntu:22.04", install: apt-get update && apt-get install -y tmux }
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    container: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: ${{ matrix.install }}
      - run: scripts/install doctor
      - name: A pane can be shared
        run: |
          PATH=$PATH:$HOME/.cargo/bin
          tmux new-session -d bash --norc
          pairtty share -n s tmux:%0
          pairtty read s --wait-for '# $'
          pairtty run s 'expr 6 + 36' | grep -x 42

  macos:
    runs-on: macos-15
    timeout-minutes: 40
    env:
      # The usual one is behind a link, and the tests compare paths.
      TMPDIR: /private/tmp
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      # The system's bash is 3.2.
      - run: brew install bash tmux
      - run: cargo test --locked --lib --test architecture
      - run: cargo test --locked --doc
      # The other modules need Linux's /proc, its programs, or to see what a process is waiting for.
      - run: 'cargo test --locked --test e2e -- commands:: modes:: platforms:: reading:: settings:: waits::'

  windows:
    needs: linux
    runs-on: windows-2025
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: putty
          path: ${{ runner.temp }}\putty
      - run: rustup update stable && rustup default stable
      - run: cargo test --locked --lib --test windows -- --include-ignored --skip under_wine
        env:
          PUTTY_FOLDER: ${{ runner.temp }}\putty
