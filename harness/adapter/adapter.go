// Package adapter knows how to start each kind of agent, and how to read what it prints. It starts nothing itself.
package adapter

import (
	"io"
	"strings"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
)

// Adapter is one kind of agent. Every agent takes its prompt on standard input, and starts in the workspace.
type Adapter interface {
	// Metered reports whether the agent's model requests pass the gateway, so that a cost limit can be enforced.
	Metered() bool
	// Gated reports whether the agent's tool calls pass the tool gate, so that a tool-call limit can be enforced.
	Gated() bool
	// Find looks for the agent's program on the host, in a list of folders like $PATH. Its error gives the cure.
	Find(path string) (Program, error)
	// Launch says how to start the program that Find returned.
	Launch(Program, Wiring) Launch
	// Follow reads the agent's standard output to its end, and calls onStep as the agent works.
	Follow(stdout io.Reader, onStep func(Step)) Outcome
}

// Program is what an agent needs of the host.
type Program struct {
	// Argv starts the program, on the host and in the sandbox alike.
	Argv []string
	// Mounts are host files and folders, free of symbolic links, to mount read-only at the same paths.
	Mounts []string
}

// DefaultFilesDir is where a Launch's files go unless Wiring says otherwise.
const DefaultFilesDir = "/run/reins-agent"

// Wiring is how the agent finds the Harness from inside the sandbox.
type Wiring struct {
	// GatewayURL and GatewayToken are for a metered agent.
	GatewayURL, GatewayToken string
	// HookCommand is the argv that runs toolgate.Hook, for a gated agent.
	HookCommand []string
	// FilesDir is the folder for the Launch's files. The default is DefaultFilesDir.
	FilesDir string
}

// Launch is how to start an agent in the sandbox.
type Launch struct {
	Argv []string
	// Env must win over the project's own variables.
	Env map[string]string
	// Files holds contents by absolute path. The agent must not be able to change them.
	Files map[string][]byte
}

// The kinds of Step, which are kinds of reinsv1.Activity.
const (
	KindOutput  = "output"
	KindMessage = "message"
	KindTool    = "tool"
	KindNote    = "note"
)

// Step is one thing that the agent said or did.
type Step struct {
	Kind string
	// Text is valid UTF-8 of at most MaxStepBytes. It is neither redacted nor escaped.
	Text string
}

// Outcome is how the agent says that it ended. A nonzero exit status is a failure whatever this says.
type Outcome struct {
	Failed bool
	// Message says why it failed.
	Message string
	// Summary is the agent's last words, of at most MaxSummaryBytes.
	Summary string
	// ReportedMicroUSD is the agent's own figure for its cost, or zero.
	ReportedMicroUSD int64
	// Executed holds the IDs of the tool calls that really ran. The gate must have decided each of them.
	Executed []string
}

// The limits on what an agent prints. Text past them is cut.
const (
	MaxStepBytes    = 4096
	MaxSummaryBytes = 16384
	// MaxLineBytes bounds one line, which can hold the whole of a file that the agent writes.
	MaxLineBytes = 64 << 20
)

// New returns the adapter for an agent.
func New(agent *reinsv1.Agent) (Adapter, error) {
	switch agent.GetAdapter() {
	case reinsv1.AdapterClaudeCode:
		return claudeCode{model: agent.Model}, nil
	case reinsv1.AdapterCommand:
		if strings.TrimSpace(agent.Run) == "" {
			return nil, problem.Invalid.Errorf("agent %q has nothing to run; give it a shell line as `run` in reins.yaml", agent.Name)
		}
		if agent.ModelApi != "" && agent.ModelApi != "anthropic" {
			return nil, problem.Invalid.Errorf("agent %q names the model_api %q, which the gateway does not speak; use anthropic", agent.Name, agent.ModelApi)
		}
		return command{line: agent.Run, model: agent.Model, metered: agent.ModelApi != ""}, nil
	default:
		return nil, problem.Invalid.Errorf("agent %q names the unknown adapter %q; use %s or %s",
			agent.GetName(), agent.GetAdapter(), reinsv1.AdapterClaudeCode, reinsv1.AdapterCommand)
	}
}

// gatewayEnv holds the variables in which Anthropic's clients look for their API.
func (w Wiring) gatewayEnv() map[string]string {
	return map[string]string{"ANTHROPIC_BASE_URL": w.GatewayURL, "ANTHROPIC_API_KEY": w.GatewayToken}
}
