#!/usr/bin/env bash
# Takes one task to review with a scripted agent. It needs no key and no service.
# Usage: examples/demo/run.sh PATH_TO_REINS
# REINS_DEMO_DIR moves the demo's repository and data from .cache/demo.
set -euo pipefail

if [[ $# -ne 1 || ! -f $1 || ! -x $1 ]]; then
	echo "usage: $0 PATH_TO_REINS (\`make demo\` builds it and runs this)" >&2
	exit 2
fi
unset CDPATH
reins=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
here=$(cd "$(dirname "$0")" && pwd)
demo=${REINS_DEMO_DIR:-$here/../../.cache/demo}
mkdir -p "$demo"
demo=$(cd "$demo" && pwd)

# The demo replaces what an earlier demo left, and nothing else.
if [[ ! -e $demo/.reins-demo && -n $(ls -A "$demo") ]]; then
	echo "$demo holds other files: set REINS_DEMO_DIR to a new or empty folder" >&2
	exit 2
fi
touch "$demo/.reins-demo"

# The demo has a node of its own, whichever one this shell is set to use.
command=$(printf '%sREINS_DATA=%q %q' "${REINS_ADDR:+REINS_ADDR= }${REINS_TOKEN:+REINS_TOKEN= }" "$demo/data" "$reins")
unset REINS_ADDR REINS_TOKEN GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export REINS_DATA=$demo/data
if "$reins" status >/dev/null 2>&1; then
	"$reins" stop >/dev/null
fi
rm -rf "$demo/data" "$demo/slug"

cp -R "$here/slug" "$demo/slug"
cd "$demo/slug"
demo_git() {
	GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git -c user.name=demo -c user.email=demo@example.invalid \
		-c init.defaultBranch=main "$@"
}
demo_git init --quiet
demo_git add .
demo_git commit --quiet --message "Add slug.sh, with a test that fails"

text="Fix slug.sh so that test.sh passes"
cat <<TEXT
This demo's agent is a script, not a model: see scripted-agent.sh in $PWD.
The sandbox, the validator, the retry and the review are real.

\$ reins run "$text"
TEXT
if ! "$reins" run "$text"; then
	printf '\nThe demo did not reach review. Check this machine, then stop the node:\n  %s doctor\n  %s stop\n' "$command" "$command" >&2
	exit 1
fi

task=$("$reins" task list | awk 'NR == 2 { print $1 }')
tree=$("$reins" task show "$task" | awk '$1 == "Tree" { print $2 }')
cat <<TEXT

Nothing is delivered until you approve. The demo has its own node, so use these forms of the commands.

Read the change:
  $command task diff $task
Approve it, which creates a branch in $PWD:
  $command approve $task --tree $tree
Stop the demo's node:
  $command stop
TEXT
