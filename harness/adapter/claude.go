package adapter

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/reins-dev/reins/harness/toolgate"
)

// claudeTools are the tools that Claude Code gets. Web search is left out because the gateway cannot bound its cost.
const claudeTools = "Bash,Read,Edit,Write,Glob,Grep"

// claudeGuidance makes up for CLAUDE.md, which Claude Code drops together with the repository's settings.
const claudeGuidance = "If the repository has a CLAUDE.md or an AGENTS.md at its root, read it before you change anything."

// claudeCode is Anthropic's Claude Code, run headless.
type claudeCode struct{ model string }

func (claudeCode) Metered() bool { return true }

func (claudeCode) Gated() bool { return true }

func (c claudeCode) Launch(program Program, wiring Wiring) Launch {
	settings := path.Join(cmp.Or(wiring.FilesDir, DefaultFilesDir), "claude-settings.json")
	argv := slices.Concat(program.Argv, []string{
		"--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence",
		// No tool is approved beforehand, so only the hook's "allow" lets a call change anything.
		"--permission-mode", "dontAsk", "--tools", claudeTools, "--settings", settings,
		// The repository's own settings could switch the hook off, redirect the model API and start servers.
		"--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands",
		"--append-system-prompt", claudeGuidance,
	})
	if c.model != "" {
		argv = append(argv, "--model="+c.model)
	}
	env := wiring.gatewayEnv()
	for _, name := range []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"} {
		env[name] = "1"
	}
	// Through `env` in reins.yaml, these would drop the hook or run another program in its place.
	for _, name := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SHELL_PREFIX"} {
		env[name] = ""
	}
	return Launch{Argv: argv, Env: env, Files: map[string][]byte{settings: claudeSettings(wiring.HookCommand)}}
}

// claudeSettings holds nothing but the hook: one key of the wrong type makes Claude Code drop the whole file in silence.
func claudeSettings(hookCommand []string) []byte {
	type object = map[string]any
	hook := object{
		"type": "command", "command": shellLine(hookCommand),
		"timeout": 2 * toolgate.HookTimeout.Seconds(), "onFailure": "block",
	}
	settings, _ := json.Marshal(object{"hooks": object{"PreToolUse": []object{{"matcher": "*", "hooks": []object{hook}}}}}) // plain data
	return settings
}

// shellLine quotes an argv for sh.
func shellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}
