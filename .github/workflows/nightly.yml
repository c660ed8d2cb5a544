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
        cluster: [vm, kind, kernel]
        shard: [1, 2, 3]
        include:
          - { cluster: vm, versions: --kubernetes 1.29 --kubernetes 1.34 }
          - { cluster: kind, versions: "" }
          - { cluster: kernel, versions: --kernel 6.1 --kernel 6.12 --kernel latest }
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CLUSTER: ${{ matrix.cluster }}
      SHARD: ${{ matrix.shard }}/3
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      - uses: actions/cache@v5
        with:
          path: ~/.cache/oomlab
          key: oomlab-${{ matrix.cluster }}-${{ hashFiles('src/provider/**') }}
      - run: npm run setup -- --cluster "$CLUSTER" ${{ matrix.versions }}
      - run: npm run nightly -- --cluster "$CLUSTER" ${{ matrix.versions }} --shard "$SHARD" --trials 5 --out shard
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: run-${{ matrix.cluster }}-${{ matrix.shard }}
          path: shard

  # The other jobs find conda and kind on the runner, and may not open /dev/kvm. This one is like a user's new machine.
  first-run:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20 }
      - name: Open KVM to the runner
        run: |
          echo 'KERNEL=="kvm", MODE="0666"' | sudo tee /etc/udev/rules.d/99-kvm.rules
          sudo udevadm control --reload-rules
          sudo udevadm trigger --name-match=kvm
      - name: Hide conda and kind, so that the official releases are downloaded
        run: |
          for program in micromamba mamba conda kind; do
            while path=$(type -P "$program"); do sudo mv "$path" "$path.hidden"; done
          done
      - run: npm run setup -- --cluster vm && npm run chaos -- --cluster vm --formula proposed
      - run: npm run setup -- --cluster kind && npm run chaos -- --cluster kind --formula proposed

  report:
    needs: trials
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        cluster: [vm, kind, kernel]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      - run: npm ci --ignore-scripts
      - uses: actions/download-artifact@v7
        with:
          pattern: run-${{ matrix.cluster }}-*
          path: shards
      - run: npm run chaos -- report shards/* --baseline baseline.json --out report
      - if: always()
        run: cat report/report.md >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: report-${{ matrix.cluster }}
          path: report
