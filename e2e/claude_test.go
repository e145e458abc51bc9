//go:build integration

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/forgetest"
	"github.com/reins-dev/reins/internal/modeltest"
)

// startClaude returns a scene whose agent is the pinned Claude Code, found on PATH as a user's would be.
func startClaude(t *testing.T, settings string, model modeltest.Options) *scene {
	t.Helper()
	s := stage(t, settings, model)
	s.write("reins.yaml", strings.Replace(s.repo.Git("show", "HEAD:reins.yaml"), "agent: scripted", "agent: claude-code", 1))
	s.repo.Commit(nil)
	s.setEnv("PATH=" + modeltest.ClaudeCode(t) + ":/usr/local/bin:/usr/bin:/bin")
	s.node.Start()
	return s
}

func claudeCodeTakesATaskToOnePullRequest(t *testing.T, forge *forgetest.Forge) {
	t.Parallel()
	h := host(startClaude(t, "delivery: gitea\n", modeltest.Options{Turns: []modeltest.Turn{
		modeltest.Write("notes.txt", "The answer was wrong.\n").Using(modeltest.Usage{Input: 1000, CacheWrite: 8000, Output: 200}),
		modeltest.Shell(fix + "; env").Using(modeltest.Usage{Input: 500, CacheRead: 8000, Output: 100}),
		modeltest.Say("The answer is right now.").Using(modeltest.Usage{Input: 100, CacheRead: 8000, Output: 20}),
	}}), forge)
	h.Must("doctor")

	task := h.review()
	run := task.LastRun()
	require.Equal(t, oneRun, outcomes(task))
	require.EqualValues(t, 2, run.ToolCalls)
	require.EqualValues(t, 1600*3+8000*3.75+16000*0.3+320*15, run.CostMicroUsd)
	h.requireNothingPushed()

	task = h.Reaches(done, "approve", task.Id, "--tree", run.Tree)
	h.requirePull(task)
	require.Equal(t, "right", h.remote.Bare.Git("show", task.Delivery.Branch+":answer.txt"))
	require.Equal(t, "The answer was wrong.", h.remote.Bare.Git("show", task.Delivery.Branch+":notes.txt"))

	sawEnvironment := string(h.model.Requests()[2].Body)
	require.Contains(t, sawEnvironment, "ANTHROPIC_BASE_URL=")
	require.NotContains(t, sawEnvironment, h.key)
	h.node.AwaitTidy()
	h.requireNotStored(h.key)
}

func TestAFiveDollarLimitStopsClaudeCodeBetweenFourAndFive(t *testing.T) {
	t.Parallel()
	for name, cached := range map[string]bool{"uncached": false, "cached": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := endlessTalk()
			model.Cached = cached
			s := startClaude(t, "", model)
			s.requireStoppedBetweenFourAndFiveDollars(s.Reaches(failed, "run", job, "--max-cost", "5"))
		})
	}
}

func TestAToolCallLimitStopsClaudeCodeMidRun(t *testing.T) {
	t.Parallel()
	s := startClaude(t, "", script(does(halfDone, "echo two > two.txt", "echo three > three.txt", fix), does(fix)))
	task := s.Reaches(failed, "run", job, "--max-tool-calls", "2")
	s.requireSupervised(task, "budget")
	require.EqualValues(t, 2, task.LastRun().ToolCalls)
	require.EqualValues(t, 2, task.LastRun().DiffStat.Files, "the third call ran")

	s.Reaches(waitingHuman, "task", "retry", task.Id, "--max-tool-calls", "10")
}

func TestMissingUsageFailsClaudeCodesRun(t *testing.T) {
	t.Parallel()
	s := startClaude(t, "", script(append(does(halfDone), modeltest.Turn{Text: "Free of charge.", NoUsage: true})))
	task := s.Reaches(failed, "run", job)
	s.requireSupervised(task, "budget")
	require.Contains(t, task.Status, "usage")
}

func TestClaudeCodeGetsTheFailureAndTheReviewersComment(t *testing.T) {
	t.Parallel()
	s := startClaude(t, "", script(does(halfDone), does(fix), does("echo noted > note.txt")))
	task := s.Reaches(waitingHuman, "revise", s.review().Id, "--comment", "Add a note")

	require.Equal(t, []string{"validator", "succeeded", "succeeded"}, outcomes(task))
	require.Contains(t, s.prompts()[1], "FAIL: the answer is half")
	require.Contains(t, s.prompts()[2], "Add a note")
}

func TestALongRateLimitEndsClaudeCodesRunAndUsesNoAttempt(t *testing.T) {
	t.Parallel()
	s := startClaude(t, "attempts: 1", script(play{{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}}}))
	task := s.AwaitState(s.submit(), ready)
	require.Equal(t, []string{"rate_limited"}, outcomes(task))
	require.Zero(t, task.AttemptsUsed)
	s.node.AwaitTidy()
}

func TestClaudeCodeGoesOnThroughKillAndIsNotStartedTwice(t *testing.T) {
	t.Parallel()
	whileDead, afterwards := make(chan struct{}), make(chan struct{})
	s := startClaude(t, "", script(does(fix).until(whileDead).until(afterwards)))
	id := s.submit()
	s.model.Await(t, 2)

	s.node.Kill()
	close(whileDead)
	s.model.Await(t, 3) // the gateway and the tool gate work without the node
	s.node.Start()
	close(afterwards)

	task := s.Reaches(waitingHuman, "task", "wait", id)
	require.Equal(t, oneRun, outcomes(task))
	require.Equal(t, 4, s.model.Count())
	require.InDelta(t, microUSD(s.model.Billed()), task.LastRun().CostMicroUsd, 1)
}
