#!/usr/bin/env bash
# Unpacks one file of an npm package. Usage: npm-unpack.sh PACKAGE@VERSION FILE DESTINATION
set -euo pipefail

if ! command -v npm >/dev/null; then
  echo "npm is not on PATH, and it fetches $1. Install it, for example with: apt-get install npm" >&2
  exit 1
fi
mkdir -p "$(dirname "$3")"
scratch="$(mktemp -d "$3.XXXXXX")"
trap 'rm -rf "$scratch"' EXIT

# npm pack follows the user's registry settings, checks the archive's digest, and runs no install script.
(cd "$scratch" && npm pack --loglevel=error "$1" >/dev/null)
tar -xzf "$scratch"/*.tgz -C "$scratch" "package/$2"
mv -f "$scratch/package/$2" "$3"
