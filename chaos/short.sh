#!/usr/bin/env bash
# The short chaos run: every kind of fault once, then each planted bug, which the checker must catch.
set -euo pipefail
chaos=("$@")

"${chaos[@]}" -faults 1
for plant in ack-before-sync no-fencing repeated-delivery; do
  echo "== planted: $plant (a violation must follow)"
  # A caught bug ends the run at once, so the number of faults is only a bound.
  verdict=$("${chaos[@]}" -plant "$plant" -faults 40 | tee >(cat >&2) | tail -n 1) || true
  if [[ $verdict != *'"caught":true'* ]]; then
    echo "The checker missed the planted bug $plant." >&2
    exit 1
  fi
done
