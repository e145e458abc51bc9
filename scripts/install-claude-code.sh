#!/usr/bin/env bash
# Installs the pinned Claude Code binary as .cache/services/claude-code/claude, for the integration tests.
set -euo pipefail

version=2.1.358
root="$(cd "$(dirname "$0")/.." && pwd)"
folder="$root/.cache/services/claude-code"

if [[ -x "$folder/claude" && -f "$folder/version" && "$(<"$folder/version")" == "$version" ]]; then
  exit 0
fi

case "$(uname -sm)" in
  "Linux x86_64") platform=linux-x64 ;;
  "Linux aarch64") platform=linux-arm64 ;;
  *) echo "The integration tests need Linux on x86_64 or aarch64, and this is $(uname -sm)." >&2; exit 1 ;;
esac

"$root/scripts/npm-unpack.sh" "@anthropic-ai/claude-code-$platform@$version" claude "$folder/claude"
chmod 755 "$folder/claude"
echo "$version" >"$folder/version"
echo "Installed Claude Code $version in $folder"
