#!/usr/bin/env bash
# Leaves a one-use invitation in the volume of each node that is no member yet. It can be repeated at any time.
# Each volume is at /nodes/HOSTNAME. A name that starts with "voter" is a voter's, and any other a worker's.
set -euo pipefail
shopt -s nullglob
umask 077

patience_seconds=120

# leave VOLUME TEXT. A node may have put a link in its volume, so this only creates a new file and renames it.
leave() {
  rm -f "$1/invitation.new"
  printf %s "$2" | dd of="$1/invitation.new" conv=excl status=none
  mv --no-target-directory "$1/invitation.new" "$1/invitation"
}

# invite FLAGS prints an invitation from the first voter that gives one.
invite() {
  local token complaint="no voter has started"
  for ((deadline = SECONDS + patience_seconds; SECONDS < deadline; )); do
    for token in /nodes/voter*/data/token; do
      REINS_ADDR=$(basename "${token%/data/token}"):7411 REINS_TOKEN=$(<"$token") \
        timeout 15 reins cluster invite "$@" 2>/tmp/complaint && return
      complaint=$(</tmp/complaint)
    done
    sleep 0.5
  done
  echo "No invitation after $patience_seconds seconds: $complaint. See \`docker compose logs\`, then run \`docker compose up\` again." >&2
  return 1
}

founder=
root_keys=(/nodes/voter*/data/root.key)
if ((${#root_keys[@]} == 0)); then
  founder=/nodes/voter1
  leave "$founder" ""
  echo "voter1 founds the cluster"
fi

for node in /nodes/*; do
  [[ $node != "$founder" && ! -e $node/data/root.key && ! -e $node/data/node.crt ]] || continue
  flags=(--worker)
  [[ $node != /nodes/voter* ]] || flags=()
  invitation=$(invite "${flags[@]}")
  leave "$node" "$invitation"
  echo "Invited ${node##*/}"
done
