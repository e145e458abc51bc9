package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/reinstest"
)

// target is where a scene delivers. connect prepares a started scene, and returns the check that a task is
// delivered there exactly once.
type target struct {
	setting string
	connect func(*scene) (requireDelivered func(*reinsv1.Task))
}

var branchTarget = target{toBranch, func(s *scene) func(*reinsv1.Task) { return s.requireBranch }}

// crashState says how a task comes to stay in a state, and how it goes on from there to DONE after a restart.
type crashState struct {
	enter func(s *scene, gate chan struct{}) (id string)
	// verbs are run in order. The task's ID is added to each.
	verbs [][]string
	// runs are the task's outcomes at the end. Each has started the agent once.
	runs []string
}

var (
	waitAndApprove  = [][]string{{"task", "wait"}, {"approve"}}
	retryAndApprove = [][]string{{"task", "retry"}, {"approve"}}
	oneRun          = []string{"succeeded"}
)

// reviewed lets the agent finish, and then runs verbs on the task.
func reviewed(verbs ...[]string) func(*scene, chan struct{}) string {
	return func(s *scene, gate chan struct{}) string {
		close(gate)
		id := s.review().Id
		for _, verb := range verbs {
			s.Task(append(verb, id)...)
		}
		return id
	}
}

var crashStates = map[reinsv1.Task_State]crashState{
	pending: {func(s *scene, _ chan struct{}) string {
		return s.submit("--hold")
	}, [][]string{{"task", "claim"}, {"approve"}}, oneRun},

	ready: {func(s *scene, _ chan struct{}) string {
		s.node.Stop()
		s.node.Config = "slots: 0"
		s.node.Start()
		s.node.Config = ""
		return s.submit()
	}, waitAndApprove, oneRun},

	claimed: {func(s *scene, _ chan struct{}) string {
		s.node.Arm("run.assemble", reinstest.Hang)
		defer s.node.AwaitFault("run.assemble")
		return s.submit()
	}, waitAndApprove, oneRun},

	executing: {func(s *scene, _ chan struct{}) string {
		defer s.model.Await(s.t, 2)
		return s.submit()
	}, waitAndApprove, oneRun},

	waitingHuman: {reviewed(), [][]string{{"approve"}}, oneRun},

	delivering: {func(s *scene, gate chan struct{}) string {
		s.node.Arm("delivery.begin", reinstest.Hang)
		id := reviewed()(s, gate)
		approval := s.Begin("approve", id)
		s.node.AwaitFault("delivery.begin")
		approval.Interrupt() // the restarted node gets no help from a client that asks again
		approval.Wait()
		return id
	}, [][]string{{"task", "wait"}}, oneRun},

	waitingTool: {func(s *scene, gate chan struct{}) string {
		s.configure("")
		defer s.repo.Git("checkout", "reins.yaml")
		return reviewed([]string{"approve"})(s, gate)
	}, [][]string{{"task", "retry"}}, oneRun},

	blocked: {func(s *scene, gate chan struct{}) string {
		s.write("reins.yaml", s.repo.Git("show", "HEAD:reins.yaml")+"\n"+hastyReview)
		close(gate)
		return s.submit()
	}, [][]string{{"approve"}}, oneRun},

	done: {reviewed([]string{"approve"}), nil, oneRun},

	failed: {func(s *scene, _ chan struct{}) string {
		s.node.Arm("run.assemble", reinstest.Panic)
		return s.submit()
	}, retryAndApprove, oneRun},

	rejected: {reviewed([]string{"reject"}), retryAndApprove, []string{"succeeded", "succeeded"}},

	canceled: {func(s *scene, _ chan struct{}) string {
		id := s.submit()
		s.model.Await(s.t, 2)
		return s.Task("task", "cancel", id).Id
	}, retryAndApprove, []string{"canceled", "succeeded"}},
}

func killInEachState(t *testing.T, to target) {
	require.Len(t, crashStates, len(reinsv1.Task_State_name)-1, "a state has no case")
	for state, c := range crashStates {
		t.Run(state.String(), func(t *testing.T) {
			t.Parallel()
			gate := make(chan struct{})
			s := start(t, to.setting, does(fix).until(gate))
			requireDelivered := to.connect(s)
			before := s.AwaitState(c.enter(s, gate), state)

			s.node.Kill()
			s.node.Start()
			if before.Settled() || state == executing {
				require.EqualExportedValues(t, before, s.Show(before.Id))
			}
			if !reinstest.Closed(gate) {
				close(gate)
			}
			for _, verb := range c.verbs {
				s.Task(append(verb, before.Id)...)
			}

			task := s.Reaches(done, "task", "show", before.Id)
			require.Equal(t, c.runs, outcomes(task))
			require.Len(t, s.prompts(), len(c.runs), "the agent's starts")
			requireDelivered(task)
			s.node.AwaitTidy()
		})
	}
}

// crashPoints are the node's fault points on the way from READY to DONE, whatever the delivery.
var crashPoints = []string{
	"run.assemble", "run.committed", "harness.before-spawn", "harness.after-spawn", "harness.started",
	"run.progress", "run.ended", "run.finished", "delivery.begin", "delivery.sent",
}

// killAtEachPoint also shows that a verb follows its task through the restart.
func killAtEachPoint(t *testing.T, to target, points []string) {
	for _, point := range points {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			s := start(t, to.setting, does(fix))
			requireDelivered := to.connect(s)
			id := s.submit("--hold")
			s.node.Arm(point, reinstest.Kill)
			inDelivery := strings.HasPrefix(point, "delivery.")
			follow := func(dies bool, verb ...string) *reinstest.Command {
				command := s.Begin(append(verb, id, "--json")...)
				if dies {
					s.node.AwaitKilledAt(point)
					s.node.Start()
				}
				return command
			}

			follow(!inDelivery, "task", "claim").Reaches(waitingHuman)
			task := follow(inDelivery, "approve").Reaches(done)

			require.Equal(t, oneRun, outcomes(task))
			require.Len(t, s.prompts(), 1, "the agent's starts")
			require.Len(t, task.Approvals, 1)
			requireDelivered(task)
			s.node.AwaitTidy()
		})
	}
}

func TestKillInAnyStateLosesNothingAndStartsNoAgentTwice(t *testing.T) {
	t.Parallel()
	killInEachState(t, branchTarget)
}

func TestKillBetweenAnyTwoStepsLosesNothingAndStartsNoAgentTwice(t *testing.T) {
	t.Parallel()
	killAtEachPoint(t, branchTarget, crashPoints)
}

func TestAnAgentFinishesWhileItsNodeIsDead(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	s := start(t, "", append(play{}.until(gate), does(fix)...))
	id := s.submit()
	s.model.Await(t, 1)

	s.node.Kill()
	close(gate)
	reinstest.Await(t, "the Harness to end", func() bool { return len(s.node.Processes()) == 0 })
	s.node.Start()

	task := s.Reaches(waitingHuman, "task", "wait", id)
	require.Equal(t, oneRun, outcomes(task))
	require.Equal(t, 3, s.model.Count())
	require.InDelta(t, microUSD(s.model.Billed()), task.LastRun().CostMicroUsd, 1)
}

func TestAnAgentThatWasFoundAgainCanBeCanceled(t *testing.T) {
	t.Parallel()
	s := start(t, "", does(halfDone).andHangs())
	id := s.submit()
	s.model.Await(t, 2)
	s.node.Kill()
	s.node.Start()

	s.requireEvidence(s.Reaches(canceled, "task", "cancel", id).LastRun(), "half")
	s.node.AwaitTidy()
}

func TestARunThatDiesWithItsMachineIsAVisibleFailure(t *testing.T) {
	t.Parallel()
	s := start(t, "", does(halfDone).andHangs(), does(fix))
	id := s.submit()
	s.model.Await(t, 2)

	s.node.KillAll()
	s.node.Start()
	task := s.Reaches(waitingHuman, "task", "wait", id)
	require.Equal(t, []string{"interrupted", "succeeded"}, outcomes(task))
	require.Len(t, s.prompts(), 2)
	requireSealed(t, task.Runs[0], s.Evidence(task.Runs[0].Id))
	s.node.AwaitTidy()
}

func TestARunWhoseHarnessDiesIsAVisibleFailure(t *testing.T) {
	t.Parallel()
	s := start(t, "", does(fix))
	s.node.Arm("harness.capture", reinstest.Kill)

	require.Equal(t, []string{"interrupted", "succeeded"}, outcomes(s.review()))
	s.node.AwaitTidy()
}

func TestAReviewTimerSurvivesKill(t *testing.T) {
	t.Parallel()
	s := start(t, hastyReview, does(fix))
	s.node.Arm("run.finished", reinstest.Kill) // the commit before this point set the timer
	id := s.submit("--hold")
	claim := s.Begin("task", "claim", id)
	s.node.AwaitKilledAt("run.finished")
	claim.Interrupt()
	claim.Wait()

	s.node.Start()
	s.AwaitState(id, blocked)
	require.Len(t, s.Timeline(id).Of("approval.escalated"), 1)
}
