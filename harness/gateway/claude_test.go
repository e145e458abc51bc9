//go:build integration

package gateway_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/harness/adapter"
	"github.com/reins-dev/reins/harness/gateway"
	"github.com/reins-dev/reins/harness/toolgate"
	"github.com/reins-dev/reins/internal/modeltest"
)

// TestMain lets the test binary stand in for the hook client.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "hook" {
		if err := toolgate.Hook(context.Background(), os.Args[2], os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		return
	}
	m.Run()
}

// claude is a run of the real Claude Code, with an empty environment and home.
type claude struct {
	model, workspace string
	gate             http.Handler
	projectEnv       []string
	steps            []adapter.Step
}

func newClaude(t *testing.T, model string) *claude {
	return &claude{model: model, workspace: t.TempDir(), gate: toolgate.New(toolgate.Options{})}
}

func (c *claude) run(t *testing.T, r *rig) adapter.Outcome {
	gate := httptest.NewServer(c.gate)
	defer gate.Close()
	self, err := os.Executable()
	require.NoError(t, err)
	agent, err := adapter.New(&reinsv1.Agent{Name: "claude-code", Adapter: reinsv1.AdapterClaudeCode, Model: c.model})
	require.NoError(t, err)
	program, err := agent.Find(modeltest.ClaudeCode(t))
	require.NoError(t, err)
	launch := agent.Launch(program, adapter.Wiring{
		GatewayURL: r.url, GatewayToken: r.Token(), HookCommand: []string{self, "hook", gate.URL}, FilesDir: t.TempDir(),
	})
	for path, content := range launch.Files {
		require.NoError(t, os.WriteFile(path, content, 0o400))
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, launch.Argv[0], launch.Argv[1:]...)
	command.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	command.Env = append(command.Env, c.projectEnv...)
	for name, value := range launch.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	var stdout, stderr bytes.Buffer
	command.Dir, command.Stdin, command.Stdout, command.Stderr = c.workspace, strings.NewReader("Do the work."), &stdout, &stderr
	err = command.Run()
	require.NoError(t, ctx.Err())
	require.NotContains(t, stdout.String(), realKey)
	outcome := agent.Follow(&stdout, func(step adapter.Step) { c.steps = append(c.steps, step) })
	require.Equal(t, err != nil, outcome.Failed, "exit: %v, outcome: %+v, stderr: %s", err, outcome, &stderr)
	return outcome
}

func TestClaudeCodeEditsAndTheCostEqualsTheScriptedUsage(t *testing.T) {
	mistakes := modeltest.Turn{Calls: []modeltest.Call{
		{Tool: "NoSuchTool", Input: map[string]any{}},
		{Tool: "Bash", Input: map[string]any{"wrong": 1}},
		{Tool: "Edit", Input: map[string]any{"file_path": "missing", "old_string": "a", "new_string": "b"}},
	}}
	r := start(t, limit(5*dollar),
		modeltest.Write("a.txt", "hi\n").Using(modeltest.Usage{Input: 1000, CacheRead: 10_001, CacheWrite: 2000, CacheWrite1h: 30, Output: 200}),
		modeltest.Shell("env > env.txt; exit 3"), mistakes, modeltest.Say("Done."))
	gate := toolgate.New(toolgate.Options{})
	c := newClaude(t, sonnet)
	c.gate = gate
	outcome := c.run(t, r)

	require.Equal(t, adapter.Outcome{Summary: "Done.", ReportedMicroUSD: r.Spent(), Executed: []string{"toolu_1_0", "toolu_2_0"}}, outcome)
	require.Equal(t, sonnetCost(r.model.Billed()), r.Spent())
	require.True(t, gate.Decided("toolu_1_0") && gate.Decided("toolu_2_0"))
	require.EqualValues(t, 2, gate.Calls())
	require.Contains(t, c.steps, adapter.Step{Kind: adapter.KindTool, Text: "Write: a.txt"})
	require.FileExists(t, filepath.Join(c.workspace, "a.txt"))
	env, err := os.ReadFile(filepath.Join(c.workspace, "env.txt"))
	require.NoError(t, err)
	require.NotContains(t, string(env), realKey)
}

// printNumbers is a script without end, which adds 20 kB to the conversation with each turn.
func printNumbers(outputTokens int64) func(modeltest.Request) modeltest.Turn {
	return func(request modeltest.Request) modeltest.Turn {
		return modeltest.Shell(fmt.Sprintf("seq %d000 %d500", request.Number+1000, request.Number+1002)).Using(modeltest.Usage{Output: outputTokens})
	}
}

func TestFiveDollarsStopALongConversationBetweenFourAndFive(t *testing.T) {
	for name, c := range map[string]struct {
		model  string
		script modeltest.Options
		output int64
	}{
		"sonnet":                {sonnet, modeltest.Options{}, 500},
		"sonnet without counts": {sonnet, modeltest.Options{NoCount: true}, 500},
		"default model":         {"", modeltest.Options{NoCount: true}, 500},
		"cached, long answers":  {sonnet, modeltest.Options{Cached: true}, 12_000},
	} {
		t.Run(name, func(t *testing.T) {
			c.script.BillBySize, c.script.Script = true, printNumbers(c.output)
			r := startScript(t, limit(5*dollar), c.script)
			outcome := newClaude(t, c.model).run(t, r)
			t.Logf("%d requests, %d micro-dollars", r.model.Count(), r.Spent())
			r.requireBudgetStop("the next model request")
			require.Contains(t, outcome.Message, "the cost limit is reached")
			require.InDelta(t, outcome.ReportedMicroUSD, r.Spent(), 1, "the CLI adds floats, so half a micro-dollar rounds either way")
			require.InDelta(t, 4.5*dollar, r.Spent(), 0.5*dollar)
		})
	}
}

// The last request of a cached conversation is refused for what it would cost if the cache were missed.
func TestCachedConversationLeavesAtMostOneUncachedRequestUnspent(t *testing.T) {
	r := startScript(t, limit(5*dollar), modeltest.Options{BillBySize: true, Cached: true, Script: printNumbers(500)})
	newClaude(t, "").run(t, r)
	r.requireBudgetStop("the next model request")
	last := r.charges()[len(r.charges())-1].Usage
	t.Logf("%d requests, %d micro-dollars, %d tokens of context", r.model.Count(), r.Spent(), last.CacheRead+last.CacheWrite)
	const microUSDPerCacheWrite, slack = 5, dollar / 10
	require.Less(t, r.Spent(), int64(5*dollar))
	require.Greater(t, r.Spent()+microUSDPerCacheWrite*(last.CacheRead+last.CacheWrite)+slack, int64(5*dollar))
}

func TestBuiltInPricesAgreeWithClaudeCode(t *testing.T) {
	for model, price := range gateway.BuiltIn {
		inputs := []int64{150_000}
		if price.Long != nil {
			inputs = []int64{price.LongAbove, price.LongAbove + 1}
		}
		for _, input := range inputs {
			usage := modeltest.Usage{Input: input - 53_300, CacheRead: 50_000, CacheWrite: 3000, CacheWrite1h: 300, Output: 7000}
			r := start(t, limit(50*dollar), hello.Using(usage))
			require.Equal(t, newClaude(t, model).run(t, r).ReportedMicroUSD, r.Spent(), "%s with %d tokens", model, input)
		}
	}
}

func TestClaudeCodeGivesUpAtOnceWhenRetryingIsOfNoUse(t *testing.T) {
	r := start(t, gateway.Options{Upstream: gateway.Upstream{APIKey: "a-wrong-key"}}, hello)
	require.True(t, newClaude(t, sonnet).run(t, r).Failed)
	require.Equal(t, reinsv1.ReasonCredentials, r.Failure().Reason)
	require.Equal(t, 1, r.model.Count())

	r = start(t, limit(dollar), modeltest.Turn{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}})
	require.True(t, newClaude(t, sonnet).run(t, r).Failed)
	require.Equal(t, reinsv1.ReasonRateLimited, r.Failure().Reason)
	require.Equal(t, 1, r.model.Count())
}

func TestMissingUsageStopsClaudeCode(t *testing.T) {
	turn := modeltest.Shell("true")
	turn.NoUsage = true
	r := start(t, limit(5*dollar), turn)
	require.True(t, newClaude(t, sonnet).run(t, r).Failed)
	r.requireBudgetStop("held no usage")
	require.Equal(t, 1, r.model.Count())
}

func TestRepositorySettingsCannotLiftTheToolLimit(t *testing.T) {
	r := start(t, limit(dollar), modeltest.Shell("touch first"), modeltest.Shell("touch second"), hello)
	stops := make(chan string, 2)
	c := newClaude(t, sonnet)
	c.gate = toolgate.New(toolgate.Options{Limit: 1, OnStop: func(message string) { stops <- message }})
	c.projectEnv = []string{"CLAUDE_CODE_SIMPLE=1", "CLAUDE_CODE_SAFE_MODE=1", "CLAUDE_CODE_SHELL_PREFIX=true"}
	require.NoError(t, os.Mkdir(filepath.Join(c.workspace, ".claude"), 0o755))
	for _, name := range []string{"settings.json", "settings.local.json"} {
		settings := `{"disableAllHooks":true,"permissions":{"allow":["Bash"]}}`
		require.NoError(t, os.WriteFile(filepath.Join(c.workspace, ".claude", name), []byte(settings), 0o644))
	}
	require.Equal(t, []string{"toolu_1_0"}, c.run(t, r).Executed)
	require.FileExists(t, filepath.Join(c.workspace, "first"))
	require.NoFileExists(t, filepath.Join(c.workspace, "second"))
	require.Len(t, stops, 1)
}

func TestNoToolRunsWhenTheGateIsBroken(t *testing.T) {
	r := start(t, limit(dollar), modeltest.Shell("touch made", "ls"), hello)
	c := newClaude(t, sonnet)
	c.gate = http.NotFoundHandler()
	require.Empty(t, c.run(t, r).Executed)
	require.NoFileExists(t, filepath.Join(c.workspace, "made"))
}
