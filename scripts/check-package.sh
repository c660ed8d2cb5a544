#!/usr/bin/env bash
# Installs the tarball outside the checkout, under a path with a space, and runs the example against it.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
home=$(mktemp -d "${TMPDIR:-/tmp}/oomlab package.XXXXXX")
trap 'rm -rf "$home"' EXIT

(cd "$checkout" && npm pack --silent --pack-destination "$home" >/dev/null)
cd "$home"
echo '{ "private": true, "type": "module" }' >package.json
npm install --silent --ignore-scripts --no-audit --no-fund ./oomlab-*.tgz vitest@4
npx --no -- oomlab setup --cluster vm
npx --no -- oomlab predict four-pods --formula all
node_modules/.bin/kubectl-oomlab --help | grep '^Usage: kubectl oomlab '
cp node_modules/oomlab/examples/orchestrator.test.ts .
npx vitest run
