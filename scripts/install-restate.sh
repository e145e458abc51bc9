#!/usr/bin/env bash
# Installs the pinned Restate server as .cache/services/restate/restate-server, for the benchmark.
set -euo pipefail

version=1.8.1
root="$(cd "$(dirname "$0")/.." && pwd)"
server="$root/.cache/services/restate/restate-server"
[[ -x "$server" && "$("$server" --version)" == *"$version"* ]] && exit 0

# The native binary, not the package's wrapper: killing the wrapper would leave the server running.
"$root/scripts/npm-unpack.sh" "@restatedev/restate-server-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')@$version" bin/restate-server "$server"
chmod 755 "$server"
