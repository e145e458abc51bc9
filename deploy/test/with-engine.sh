#!/usr/bin/env bash
# Runs a command with a Docker engine: the one that runs already, or else one that lasts as long as the command.
# That one has its own network, mounts and processes, so nothing of it can outlive this script.
set -euo pipefail

if [[ ${1:-} == --inside ]]; then
  scratch=$2 cgroup=$3
  shift 3
  export PATH=$PATH:/usr/sbin:/sbin DOCKER_HOST=unix://$scratch/docker.sock DOCKER_CONFIG=$scratch/client
  # The engine also writes to these, whatever its flags say.
  for folder in /run /etc/docker; do
    [[ ! -d $folder ]] || mount -t tmpfs tmpfs "$folder"
  done
  ip link set lo up
  dockerd --host "$DOCKER_HOST" --data-root "$scratch/data" --exec-root "$scratch/exec" --pidfile "$scratch/pid" \
    --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$cgroup" >"$scratch/log" 2>&1 &
  engine=$!
  until docker version >/dev/null 2>&1; do
    if ! kill -0 "$engine" 2>/dev/null || ((SECONDS > 120)); then
      echo "The Docker engine did not start:" >&2
      tail -n 20 "$scratch/log" >&2
      exit 1
    fi
    sleep 0.2
  done
  "$@"
  exit
fi

if [[ -n ${DOCKER_HOST:-} || -S /var/run/docker.sock ]]; then
  exec "$@"
fi
if ((EUID != 0)); then
  exec sudo env "PATH=$PATH" "$0" "$@"
fi

scratch=$(mktemp -d /tmp/reins-engine.XXXXXX)
cgroup=$(basename "$scratch")
clean_up() {
  rm -rf --one-file-system "$scratch"
  find /sys/fs/cgroup -depth -type d -path "*/$cgroup*" -delete
}
trap clean_up EXIT
unshare --net --mount --pid --fork --kill-child --mount-proc "$0" --inside "$scratch" "$cgroup" "$@"
