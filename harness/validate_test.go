package harness_test

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func TestVerdictsTellFlakyOptionalAndAlreadyBrokenApart(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	flaky := validator("flaky", "test -e /tmp/tried || { touch /tmp/tried; false; }", func(v *reinsv1.Validator) { v.Retries = 2 })
	optional := validator("optional", "false", func(v *reinsv1.Validator) { v.Optional = true })
	passed := p.run("touch new", flaky, optional).is("").Validators
	require.True(t, passed[0].Passed && passed[0].Flaky)
	require.True(t, !passed[1].Passed && passed[1].Optional && passed[1].BaseFails)

	run := p.run("touch bug",
		validator("build", "touch built"),
		validator("test", "test -e built && test ! -e bug || { echo expected no bug; exit 4; }"),
		validator("hangs", "sleep 600", func(v *reinsv1.Validator) { v.Timeout = durationpb.New(200 * time.Millisecond) }),
	).is(reinsv1.ReasonValidator)
	require.Equal(t, []bool{false, true}, []bool{run.Validators[1].BaseFails, run.Validators[2].BaseFails})
	require.Contains(t, run.Message, "validator test exited with status 4. validator hangs timed out after 200ms; the base commit fails it too")
	require.Contains(t, run.Feedback, "ended with:\n\nexpected no bug")
}

func TestFeedbackHasRoomForEveryFailedValidator(t *testing.T) {
	t.Parallel()
	var validators []option
	for i := range 4 {
		validators = append(validators, validator(fmt.Sprint("v", i), fmt.Sprintf(`head -c 50000 /dev/urandom; echo last words $((%d)); false`, i)))
	}
	run := newProject(t, nil).run("touch new", validators...).is(reinsv1.ReasonValidator)
	for i := range 4 {
		require.Contains(t, run.Feedback, fmt.Sprint("last words ", i))
	}
}

func TestValidationSeesTheTreeAndNothingElseOfTheAgents(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{".gitignore": "ignored\nbuilt\n", "source": "old\n"})
	p.run("echo new >source; touch ignored ~/left /tmp/left /cache/left", setup("cp source built"),
		validator("fresh", `set -ex; test $PWD = /workspace; grep new built; test -z "$(git status --porcelain)"
			for f in ignored ~/left /tmp/left /cache/left; do test ! -e $f; done`)).is("")

	run := p.run("rm source", setup("cp source built"), validator("never runs", "true")).is(reinsv1.ReasonValidator)
	require.Contains(t, run.Feedback, "cp: cannot stat")
}

func TestOnlyTheFirstSetupWritesTheSharedCache(t *testing.T) {
	t.Parallel()
	bwrap, err := exec.LookPath("bwrap")
	require.NoError(t, err)
	for _, overlay := range []bool{true, false} {
		t.Run(fmt.Sprint("overlay offered: ", overlay), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			if !overlay {
				p.program("bwrap", `case "$*" in *--overlay*) exit 1;; esac; exec `+bwrap+` "$@"`)
			}
			install := setup("test -e /cache/dependency || echo good >/cache/dependency; echo x >>/cache/setups")
			var ids []string
			for range 3 {
				ids = append(ids, p.start("grep good /cache/dependency; echo edited >/cache/dependency; touch new", install,
					validator("warm", "grep good /cache/dependency && echo edited >/cache/dependency")))
			}
			for _, id := range ids {
				p.wait(id).is("")
			}
			require.Equal(t, "good\n", p.read(p.Dir, "caches", "example", "dependency"))
			require.Equal(t, "x\nx\nx\n", p.read(p.Dir, "caches", "example", "setups"))
		})
	}
}
