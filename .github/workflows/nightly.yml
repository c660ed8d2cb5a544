name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  trials:
    strategy:
      fail-fast: false
      matrix:
        cluster: [vm, kind]
        shard: [1, 2, 3]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CLUSTER: ${{ matrix.cluster }}
      SHARD: ${{ matrix.shard }}/3
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      - uses: actions/cache@v4
        with:
          path: ~/.cache/oomlab
          key: oomlab-${{ matrix.cluster }}-${{ hashFiles('src/provider/**', 'src/provider/stress/**') }}
      - run: npm run setup -- --cluster "$CLUSTER"
      - run: npm run nightly -- --cluster "$CLUSTER" --shard "$SHARD" --trials 5 --out shard
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: run-${{ matrix.cluster }}-${{ matrix.shard }}
          path: shard

  report:
    needs: trials
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        cluster: [vm, kind]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      - run: npm ci --ignore-scripts
      - uses: actions/download-artifact@v4
        with:
          pattern: run-${{ matrix.cluster }}-*
          path: shards
      - run: npm run chaos -- report shards/* --baseline baseline.json --out report
      - if: always()
        run: cat report/report.md >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.cluster }}
          path: report
