package adapter

import (
	"io"
	"strings"

	"github.com/reins-dev/reins/internal/text"
)

// summaryLines is how many of a command's last lines stand for its last words.
const summaryLines = 20

// command is any program that a shell line starts.
type command struct {
	line, model string
	metered     bool
}

func (c command) Metered() bool { return c.metered }

func (command) Gated() bool { return false }

// Find needs nothing beyond the shell, which every sandbox has.
func (command) Find(string) (Program, error) { return Program{Argv: []string{"/bin/sh"}}, nil }

func (c command) Launch(_ Program, wiring Wiring) Launch {
	launch := Launch{Argv: []string{"/bin/sh", "-c", c.line}, Env: map[string]string{}}
	if c.metered {
		launch.Env = wiring.gatewayEnv()
		if c.model != "" {
			launch.Env["ANTHROPIC_MODEL"] = c.model
		}
	}
	return launch
}

func (command) Follow(stdout io.Reader, onStep func(Step)) Outcome {
	var last []string
	err := eachLine(stdout, MaxStepBytes+1, func(line []byte) {
		step := Step{KindOutput, text.Head(string(line), MaxStepBytes)}
		if strings.TrimSpace(step.Text) != "" {
			last = append(last[max(0, len(last)-summaryLines+1):], step.Text)
			onStep(step)
		}
	})
	outcome := Outcome{Summary: text.Tail(strings.Join(last, "\n"), MaxSummaryBytes)}
	if err != nil {
		outcome.Failed, outcome.Message = true, "cannot read the agent's output: "+err.Error()
	}
	return outcome
}
