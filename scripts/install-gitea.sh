#!/usr/bin/env bash
# Installs the Gitea that the integration tests run, into .cache/services/gitea.
set -euo pipefail

version=1.25.5
services="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.cache/services"
prefix="$services/gitea"

if [[ "$(cat "$prefix/.version" 2>/dev/null)" == "$version" && -x "$prefix/bin/gitea" ]]; then
  exit 0
fi
if ! command -v micromamba >/dev/null; then
  echo "micromamba is not installed, and Gitea $version comes from conda-forge through it." >&2
  echo "Install it (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html), then run this again." >&2
  exit 1
fi

rm -rf "$prefix"
mkdir -p "$services"
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "gitea=$version"
echo "$version" >"$prefix/.version"
