#!/usr/bin/env bash
# Makes dist/hiveos/poolclient-VERSION.tar.gz, in the shape that HiveOS installs.
set -euo pipefail
cd "$(dirname "$0")/.."

stage=$(mktemp -d)
trap 'rm -r "$stage"' EXIT

python3 -m pip wheel --quiet --no-deps --wheel-dir "$stage/poolclient" .
cp hiveos/h-* docs/hiveos.md "$stage/poolclient"
version=$(basename "$stage"/poolclient/*.whl | cut -d- -f2)

mkdir -p dist/hiveos
tar -czf "dist/hiveos/poolclient-$version.tar.gz" --owner=0 --group=0 -C "$stage" poolclient
echo "dist/hiveos/poolclient-$version.tar.gz"
