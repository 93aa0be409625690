# Builds the packages of a tag such as v0.2.0, and drafts its release. Started by hand, it only builds them.
# This workflow has never been run. actionlint has checked it.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    name: ${{ matrix.kind }} on Debian ${{ matrix.debian }}, ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        debian: [12, 13]
        kind: [deb, tarball]
        exclude:
          - {debian: 13, kind: tarball}
        include:
          - {runner: ubuntu-24.04, debian: 12, kind: macos}
    runs-on: ${{ matrix.runner }}
    container: debian:${{ matrix.debian }}
    timeout-minutes: 90
    steps:
      - run: apt-get -qq update && apt-get -qq install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: matrix.kind == 'tarball'
        run: ./dev package "$(uname -m)"
      # These hold Linux tarballs of their own, for the rig.
      - if: matrix.kind == 'macos'
        run: ./dev package macos && find build/packages -name '*-linux-*' -delete
      # A Debian package runs only on the release that built it, so its name says which that is.
      - if: matrix.kind == 'deb'
        env:
          DEBIAN: ${{ matrix.debian }}
        run: |
          ./dev package deb
          for package in build/packages/*.deb; do mv "$package" "${package%.deb}_debian$DEBIAN.deb"; done
          apt-get -qq install -y --no-install-recommends ./build/packages/*.deb
          berm --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.kind }}-${{ matrix.debian }}-${{ matrix.runner }}
          path: build/packages/*
          if-no-files-found: error

  # The runner's own system is not the one that built the tarball.
  try-tarball:
    needs: package
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: tarball-12-${{ matrix.runner }}
      - name: Run a task
        run: |
          mkdir -p ~/.local && tar -xzf berm-*.tar.gz -C ~/.local --strip-components=1
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          git config --global user.name berm && git config --global user.email berm@example.test
          git init -q project && cd project && git commit -q --allow-empty -m first
          ~/.local/bin/berm run --name try -- sh -c 'echo right > answer'
          test "$(git show agent/try:answer)" = right

  # With no rig named, doctor checks the laptop alone and fails only for want of one.
  try-macos:
    needs: package
    runs-on: macos-latest
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: macos-12-ubuntu-24.04
      - name: Check git, ssh and the confined helpers
        run: |
          mkdir -p ~/.local && tar -xzf berm-*-macos-"$(uname -m)".tar.gz -C ~/.local --strip-components=1
          ~/.local/bin/berm doctor --json >checks.json || true
          jq -e '[.checks[] | select(.status == "failed") | .name] == ["rig"]' checks.json

  release:
    if: github.event_name == 'push'
    needs: [try-tarball, try-macos]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release, with checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.ref_name }}
        run: |
          if [[ ! -f berm-${TAG#v}-linux-x86_64.tar.gz ]]; then
            echo "The tag $TAG does not match the version in CMakeLists.txt" >&2
            exit 1
          fi
          sha256sum berm* >SHA256SUMS
          gh release create "$TAG" --draft --verify-tag --title "berm ${TAG#v}" --notes "CHANGELOG.md lists what is new." berm* SHA256SUMS
