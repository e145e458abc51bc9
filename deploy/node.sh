#!/usr/bin/env bash
# Runs a node of docker-compose.yaml. The arguments go to `reins serve`.
# A new node does nothing until reins-invite has spoken, so one that lost its volume never founds a second cluster.
set -euo pipefail

invitation=$(dirname "$REINS_DATA")/invitation

if [[ -e $REINS_DATA/root.key || -e $REINS_DATA/node.crt ]]; then
  rm -f "$invitation"
elif [[ -z ${REINS_JOIN:-} ]]; then
  [[ -e $invitation ]] || echo "Waiting for an invitation: \`docker compose up\` makes one, and \`docker compose logs invite\` says why not." >&2
  until [[ -e $invitation ]]; do sleep 0.2; done
  # An empty one means that there is no cluster yet, and that this node founds it.
  REINS_JOIN=$(<"$invitation")
  export REINS_JOIN
fi
exec reins serve --listen :7411 --cluster-listen :7412 "$@"
