package harness_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/harness"
	"github.com/reins-dev/reins/internal/modeltest"
	"github.com/reins-dev/reins/internal/problem"
)

// untilTold makes a script wait for tell.
const untilTold = "echo waiting; until [ -e told ]; do sleep 0.01; done; "

func (p *project) inWorkspace(id, name string) string {
	return filepath.Join(p.Dir, "runs", id, "work", "repository", "workspace", name)
}

func (p *project) tell(id string) { p.write(p.inWorkspace(id, "told"), "") }

func (p *project) startLeased(until harness.Deadline, script string, options ...option) string {
	pkg, in := p.pkg(script, options...), p.inputs()
	in.Lease = until
	require.NoError(p, p.Start(pkg, in))
	return pkg.RunId
}

// pause stops a run's Harness, but not its sandbox, until resume is called.
func (p *project) pause(id string) (resume func()) {
	pids := processes(filepath.Join(p.Dir, "runs", id, "context.json"))
	require.NotEmpty(p, pids)
	require.NoError(p, syscall.Kill(pids[0], syscall.SIGSTOP))
	harnessProcess, err := os.FindProcess(pids[0])
	require.NoError(p, err)
	resume = func() { _ = harnessProcess.Signal(syscall.SIGCONT) }
	p.Cleanup(resume)
	return resume
}

func (e *ended) lapsed() *ended {
	e.p.Helper()
	require.Contains(e.p, e.is(reinsv1.ReasonInterrupted).Message, "lost contact with the cluster")
	return e
}

func inAnHour() harness.Deadline { return harness.Now().Add(time.Hour) }

func TestNoLeaseAndALeaseNeverBecomeEachOther(t *testing.T) {
	require.Zero(t, harness.Deadline(0).Add(time.Hour))
	now := harness.Now()
	require.NotZero(t, now.Add(-time.Duration(now)))
}

func TestALapsedLeaseStopsTheRunInEveryPhase(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	const hang = "echo waiting; sleep 600"
	script, child := stubborn()
	var runs []*ended
	for _, id := range []string{
		p.startLeased(inAnHour(), "true", setup(hang)),
		p.startLeased(inAnHour(), script+"echo half >work; "+hang),
		p.start("touch new", validator("slow", hang)), // its cluster of one grows meanwhile
	} {
		p.await(id)
		restarted := *p.Launcher
		require.NoError(t, restarted.Renew(id, harness.Now().Add(50*time.Millisecond)))
		runs = append(runs, p.wait(id).lapsed())
	}
	require.Equal(t, map[string]string{"work": "half"}, runs[1].changed())
	require.Empty(t, processes(child))
	require.Nil(t, p.wait(p.startLeased(harness.Now(), "touch new")).lapsed().Change, "an agent never starts on a lapsed lease")
}

func TestARenewedOrLiftedLeaseOutlastsTheOneBeforeAlsoThroughAPause(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]harness.Deadline{"renewed": inAnHour(), "lifted": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			id := p.startLeased(inAnHour(), untilTold)
			p.await(id)
			soon := harness.Now().Add(2 * time.Second)
			require.NoError(t, p.Renew(id, soon))
			resume := p.pause(id)
			require.NoError(t, p.Renew(id, next))
			require.Eventually(t, func() bool { return harness.Now() > soon }, patience, 10*time.Millisecond)
			resume()
			p.tell(id)
			p.wait(id).is("")
		})
	}
}

func TestAHarnessThatWakesAfterItsLeaseAdmitsNothingAndIsNotRevived(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.model(modeltest.Options{Turns: []modeltest.Turn{modeltest.Say("Hello.")}})
	id := p.startLeased(inAnHour(), ask+"ask; "+untilTold+`trap "" TERM; for i in 1 2 3; do ask && touch answered & done; touch asked; wait`, metered(1))
	p.await(id)
	resume := p.pause(id)
	require.NoError(t, p.Renew(id, harness.Now()))
	p.tell(id)
	require.Eventually(t, func() bool { _, err := os.Stat(p.inWorkspace(id, "asked")); return err == nil }, patience, 10*time.Millisecond)
	require.NoError(t, p.Renew(id, inAnHour()))
	require.NoError(t, p.Renew(id, 0))
	resume()

	run := p.wait(id).lapsed()
	require.EqualValues(t, turnMicroUSD, run.CostMicroUsd)
	require.NotContains(t, run.changed(), "answered")
}

func TestRenewingARunThatIsNotHereLeavesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	require.NoError(t, p.Renew(reinsv1.RunID(taskID, 1), inAnHour()))
	require.NoDirExists(t, p.Dir)
	require.Equal(t, problem.Invalid, problem.KindOf(p.Renew("../caches", 0)))
}
