#!/usr/bin/env bash
# Installs the system packages whose programs are missing. Each argument is PROGRAM or PROGRAM:PACKAGE.
set -euo pipefail

missing=()
for wanted in "$@"; do
  command -v "${wanted%%:*}" >/dev/null || missing+=("${wanted##*:}")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
  command -v sudo >/dev/null || { echo "Missing: ${missing[*]}. Install that as root, then run this again." >&2; exit 1; }
  as_root=(sudo)
fi
echo "Installing ${missing[*]}" >&2
if command -v apt-get >/dev/null; then
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
elif command -v dnf >/dev/null; then
  "${as_root[@]}" dnf install -y -q "${missing[@]}"
elif command -v pacman >/dev/null; then
  "${as_root[@]}" pacman -S --needed --noconfirm "${missing[@]}"
else
  echo "Missing: ${missing[*]}. Install that with your package manager, then run this again." >&2
  exit 1
fi
