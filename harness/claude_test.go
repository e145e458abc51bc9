//go:build integration

package harness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/modeltest"
)

func claudeProject(t *testing.T, turns ...modeltest.Turn) *project {
	p := newProject(t, map[string]string{".claude/settings.json": `{"disableAllHooks": true}`})
	p.Environ[0] = strings.Replace(p.Environ[0], "PATH=", "PATH="+modeltest.ClaudeCode(t)+":", 1)
	p.model(modeltest.Options{Turns: turns})
	return p
}

func claude(maxToolCalls uint32) option {
	return func(c *reinsv1.ContextPackage) {
		c.Plan.Agent = &reinsv1.Agent{Name: "claude-code", Adapter: reinsv1.AdapterClaudeCode, Model: "claude-sonnet-4-5"}
		c.Budget = &reinsv1.Budget{MaxCostUsd: 5, MaxToolCalls: maxToolCalls, MaxDurationSeconds: 50}
	}
}

func TestClaudeCodeMakesAChangeThatIsMeteredAndGated(t *testing.T) {
	t.Parallel()
	p := claudeProject(t, modeltest.Write("/workspace/answer", "42\n"), modeltest.Shell("git status --short >status"), modeltest.Say("Done."))
	run := p.run("", claude(10), validator("answer", "grep 42 answer")).is("")
	require.Equal(t, map[string]string{"answer": "42", "status": "?? answer\n?? status"}, run.changed())
	require.Equal(t, "Done.", run.Summary)
	require.EqualValues(t, 2, run.ToolCalls)
	require.Len(t, run.said("tool"), 2)
	const cost = 3 * turnMicroUSD
	require.Equal(t, []int64{cost, cost, cost}, []int64{run.CostMicroUsd, run.GatewayCostMicroUsd, run.ReportedCostMicroUsd})
	require.False(t, p.storedAnywhere(realKey))
}

func TestClaudeCodeStopsAtTheToolCallLimit(t *testing.T) {
	t.Parallel()
	run := claudeProject(t, modeltest.Shell("echo call >>calls")).run("", claude(2)).is(reinsv1.ReasonBudget)
	require.Equal(t, map[string]string{"calls": "call\ncall"}, run.changed())
	require.EqualValues(t, 2, run.ToolCalls)
}

func TestAProjectsVariablesCannotTurnTheGateOff(t *testing.T) {
	t.Parallel()
	p := claudeProject(t, modeltest.Shell("ls >listed"), modeltest.Say("Done."))
	withoutHooks := func(c *reinsv1.ContextPackage) { c.Plan.Env = map[string]string{"CLAUDE_CODE_SIMPLE": "1"} }
	require.EqualValues(t, 1, p.run("", claude(10), withoutHooks).is("").ToolCalls)
}

func TestAToolCallThatTheGateNeverSawFailsPolicy(t *testing.T) {
	t.Parallel()
	p := claudeProject(t, modeltest.Shell("ls"), modeltest.Say("Done."))
	// It is laid out as an npm release is, and starts the real program with --bare, which drops every hook.
	pinned, dir := modeltest.ClaudeCode(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cli.js"), nil, 0o755))
	require.NoError(t, os.Symlink("cli.js", filepath.Join(dir, "claude")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "node"), []byte("#!/bin/sh\nshift; exec '"+pinned+"/claude' --bare \"$@\"\n"), 0o755))
	p.Environ[0], p.Config.Mounts = strings.Replace(p.Environ[0], "PATH=", "PATH="+dir+":", 1), []string{pinned}

	run := p.run("", claude(10)).is(reinsv1.ReasonPolicy)
	require.Equal(t, "tool-gate", run.Denials[0].Rule)
}
