package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/modeltest"
	"github.com/reins-dev/reins/internal/reinstest"
)

const (
	halfDone = "echo half > answer.txt"
	// slowAgent is a whole reins.yaml. Its agent needs no model, edits at once, and never ends.
	slowAgent = "agent: slow\nagents:\n  slow: {adapter: command, run: '" + halfDone + "; echo half done; sleep 1000'}\n"
)

// microUSD is the list price of claude-sonnet-4-5, worked out apart from the gateway.
func microUSD(usage modeltest.Usage) float64 {
	return 3*float64(usage.Input) + 0.3*float64(usage.CacheRead) + 3.75*float64(usage.CacheWrite) +
		6*float64(usage.CacheWrite1h) + 15*float64(usage.Output)
}

// endlessTalk is a conversation that grows by 8 kB a turn, with a model that bills by the size of each request.
func endlessTalk() modeltest.Options {
	turn := modeltest.Shell(halfDone + "; seq 1000 2600").Using(modeltest.Usage{Output: 8000})
	return modeltest.Options{BillBySize: true, Turns: []modeltest.Turn{turn}}
}

// requireSupervised checks that the supervisor ended a task's one run, and kept the work of halfDone.
func (s *scene) requireSupervised(task *reinsv1.Task, reason string) {
	s.t.Helper()
	require.Equal(s.t, []string{reason}, outcomes(task), task.Status)
	timeline := s.Timeline(task.Id)
	runFailed, taskFailed := timeline.Of("agent.run.failed")[0], timeline.Of("task.failed")[0]
	require.Equal(s.t, "reins:supervisor", runFailed.Principal)
	require.Equal(s.t, runFailed.TaskVersion, taskFailed.TaskVersion, "both are one commit")
	s.requireEvidence(task.LastRun(), "half")
	s.node.AwaitTidy()
}

func (s *scene) requireStoppedBetweenFourAndFiveDollars(task *reinsv1.Task) {
	s.t.Helper()
	s.requireSupervised(task, "budget")
	billed := microUSD(s.model.Billed())
	require.GreaterOrEqual(s.t, billed, 4e6)
	require.LessOrEqual(s.t, billed, 5e6)
	require.InDelta(s.t, billed, task.LastRun().CostMicroUsd, 1)
	require.Greater(s.t, s.model.Count(), 10, "the conversation was no long one")
}

func TestAFiveDollarLimitStopsALongConversationBetweenFourAndFive(t *testing.T) {
	t.Parallel()
	for name, adjust := range map[string]func(*modeltest.Options){
		"plain":           func(*modeltest.Options) {},
		"no token counts": func(model *modeltest.Options) { model.NoCount = true },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := endlessTalk()
			adjust(&model)
			s := stage(t, "", model)
			s.node.Start()
			s.requireStoppedBetweenFourAndFiveDollars(s.Reaches(failed, "run", job, "--max-cost", "5"))
		})
	}
}

func TestMissingUsageFailsTheRun(t *testing.T) {
	t.Parallel()
	s := start(t, "", append(does(halfDone), modeltest.Turn{Text: "Free of charge.", NoUsage: true}))
	task := s.Reaches(failed, "run", job)
	s.requireSupervised(task, "budget")
	require.Contains(t, task.Status, "usage")
}

func TestATimeLimitStopsTheAgentMidRun(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.write("reins.yaml", slowAgent)
	task := s.Reaches(failed, "run", job, "--max-duration", "5s")
	s.requireSupervised(task, "budget")
	require.Contains(t, task.Status, "--max-duration")
}

func TestARetryWithAHigherLimitGoesOnFromTheWorkSoFar(t *testing.T) {
	t.Parallel()
	costly := func(command string) modeltest.Turn {
		return modeltest.Shell(command).Using(modeltest.Usage{Output: 30000})
	} // $0.45
	model := script(play{costly("echo begun >> notes.txt"), costly("true"), costly("true"), costly(fix)})
	model.BillBySize = true
	s := stage(t, "budget: {max_cost_usd: 0.5}", model)
	s.node.Start()
	task := s.Reaches(failed, "run", job)

	task = s.Reaches(waitingHuman, "task", "retry", task.Id, "--max-cost", "3", "--attempts", "1")
	require.Equal(t, []string{"budget", "succeeded"}, outcomes(task))
	require.LessOrEqual(t, task.Runs[0].CostUsd, 0.5)
	require.Greater(t, task.Runs[1].CostUsd, 0.5)
	require.Contains(t, s.Must("task", "diff", task.Id), "+begun\n+begun\n")
}

func TestALimitThatCannotBeMeasuredFailsTheRunBeforeItStarts(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	for flag, cure := range map[string]string{"--max-cost": "model_api", "--max-tool-calls": "max_tool_calls"} {
		task := s.Reaches(failed, "run", job, "--agent", "unmetered", flag, "5")
		require.Equal(t, []string{"budget"}, outcomes(task))
		require.Contains(t, task.Status, cure)
		require.Empty(t, task.LastRun().Tree, "the agent ran")
	}
	s.review("--agent", "unmetered") // the default limits are not held against it
}

func TestAModelWithNoPriceRunsOnlyOnceTheOperatorSetsOne(t *testing.T) {
	t.Parallel()
	s := start(t, "", does(fix))
	s.write("reins.yaml", "agent: own\nagents:\n  own: {adapter: command, run: "+reinstest.Agent(t)+" in-house, model_api: anthropic}\n")
	task := s.Reaches(failed, "run", job)
	require.Contains(t, task.Status, "prices:")
	require.Zero(t, s.model.Count())

	s.node.Stop()
	s.node.Config = "prices: {in-house: {input: 1, output: 10}}"
	s.node.Start()
	task = s.Reaches(waitingHuman, "task", "retry", task.Id)
	require.Equal(t, s.model.Billed().Input+10*s.model.Billed().Output, task.LastRun().CostMicroUsd)
}

func TestChangingAProtectedPathFailsTheTaskThroughTheSupervisor(t *testing.T) {
	t.Parallel()
	for _, path := range []string{".github/workflows/ci.yml", "reins.yaml"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			s := start(t, `protected: [".github/**"]`, does(halfDone+"; mkdir -p .github/workflows; echo changed >> "+path))
			task := s.Reaches(failed, "run", job)
			s.requireSupervised(task, "policy")

			decided := s.Timeline(task.Id).Of("policy.decided")
			require.Len(t, decided, 1)
			require.Equal(t, "deny", decided[0].Decision)
			require.Contains(t, decided[0].Message, path)
		})
	}
}

func TestAPanicInTheRunActorFailsTheRunThroughTheSupervisor(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	s := start(t, "attempts: 1", does(halfDone).until(gate).andHangs(), does(fix))
	id := s.submit()
	s.model.Await(t, 2)

	s.node.Arm("run.progress", reinstest.Panic)
	close(gate)
	s.requireSupervised(s.Reaches(failed, "task", "wait", id), "interrupted")
	require.Contains(t, s.node.Log(), "injected fault at run.progress")
	s.Reaches(waitingHuman, "task", "retry", id)
}
