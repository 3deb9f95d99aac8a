name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian packages Chromium and Firefox, which Ubuntu has only as snaps.
    container: python:3.13-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Let the install test clone this checkout
        run: git config --system --add safe.directory '*'
      - name: All that a change must pass
        if: github.event_name != 'schedule'
        run: .ci/run
      - name: Tests on the last release of JAX
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        # A model library that cannot be imported on it yet must not hide the other results.
        run: JAX=unpinned tests/run --continue-on-collection-errors
