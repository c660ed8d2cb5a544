name: checks

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      # The full-disk tests mount a small file system in a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # .ci/run runs every suite, including the quick `npm test` and the longer `npm run test:system`.
      - run: bash .ci/run
