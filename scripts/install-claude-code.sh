#!/usr/bin/env bash
# Installs the pinned Claude Code binary as .cache/services/claude-code/claude, for the integration tests.
set -euo pipefail

version=2.1.358
folder="$(cd "$(dirname "$0")/.." && pwd)/.cache/services/claude-code"

if [[ -x "$folder/claude" && -f "$folder/version" && "$(<"$folder/version")" == "$version" ]]; then
  exit 0
fi

case "$(uname -sm)" in
  "Linux x86_64") platform=linux-x64 ;;
  "Linux aarch64") platform=linux-arm64 ;;
  *) echo "The integration tests need Linux on x86_64 or aarch64, and this is $(uname -sm)." >&2; exit 1 ;;
esac
if ! command -v npm >/dev/null; then
  echo "npm is not on PATH, and it fetches Claude Code. Install it, for example with: apt-get install npm" >&2
  exit 1
fi

mkdir -p "$folder"
scratch="$(mktemp -d "$folder.XXXXXX")"
trap 'rm -rf "$scratch"' EXIT

# npm pack follows the user's registry settings, checks the archive's digest, and runs no install script.
(cd "$scratch" && npm pack --loglevel=error "@anthropic-ai/claude-code-$platform@$version" >/dev/null)
tar -xzf "$scratch"/*.tgz -C "$scratch" package/claude
chmod 755 "$scratch/package/claude"
mv -f "$scratch/package/claude" "$folder/claude"
echo "$version" >"$folder/version"
echo "Installed Claude Code $version in $folder"
