package adapter

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reins-dev/reins/contracts"
	"github.com/reins-dev/reins/harness/toolgate"
	"github.com/reins-dev/reins/internal/text"
)

const (
	// maxToolStepBytes keeps a tool call to a line that a person can read. The agent's log holds all of it.
	maxToolStepBytes = 500
	maxMessageBytes  = 2048
	maxIDBytes       = 256
	// maxReportedUSD is far above any budget, and keeps a wild figure from overflowing.
	maxReportedUSD = 1e6
)

// claudeStream reads Claude Code's stream-json events.
type claudeStream struct {
	onStep  func(Step)
	folder  string // where the agent started
	ended   bool
	outcome Outcome
}

func (claudeCode) Follow(stdout io.Reader, onStep func(Step)) Outcome {
	stream := claudeStream{onStep: onStep}
	if err := eachLine(stdout, MaxLineBytes, stream.line); err != nil {
		stream.fail("cannot read Claude Code's output: " + err.Error())
	} else if !stream.ended {
		stream.fail("Claude Code ended without a result")
	}
	return stream.outcome
}

func (s *claudeStream) fail(message string) {
	s.outcome.Failed, s.outcome.Message = true, text.Head(message, maxMessageBytes)
}

func (s *claudeStream) step(kind, what string) {
	if what = strings.TrimSpace(what); what != "" {
		s.onStep(Step{kind, text.Head(what, MaxStepBytes)})
	}
}

func (s *claudeStream) line(line []byte) {
	event := gjson.ParseBytes(line)
	if !event.IsObject() {
		s.step(KindOutput, string(line))
		return
	}
	switch event.Get("type").Str {
	case "system":
		s.system(event)
	case "assistant":
		s.assistant(event)
	case "user":
		s.toolResults(event)
	case "result":
		s.result(event)
	}
}

func (s *claudeStream) system(event gjson.Result) {
	switch event.Get("subtype").Str {
	case "init":
		s.folder = event.Get("cwd").Str
		s.step(KindNote, fmt.Sprintf("Claude Code %s with %s", event.Get("claude_code_version").Str, event.Get("model").Str))
	case "api_retry":
		s.step(KindNote, fmt.Sprintf("a model request failed (%s); retry %d of %d",
			event.Get("error").Str, event.Get("attempt").Int(), event.Get("max_retries").Int()))
	}
}

func (s *claudeStream) assistant(event gjson.Result) {
	for _, block := range event.Get("message.content").Array() {
		switch block.Get("type").Str {
		case "text":
			said := block.Get("text").Str
			s.step(KindMessage, said)
			if !event.Get("is_api_error_message").Bool() {
				s.outcome.Summary = text.Head(said, MaxSummaryBytes)
			}
		case "tool_use":
			s.step(KindTool, s.describe(block.Get("name").Str, block.Get("input")))
		}
	}
}

// describe puts a tool call on one line, such as "Bash: go test ./...".
func (s *claudeStream) describe(tool string, input gjson.Result) string {
	file := input.Get("file_path").Str
	if s.folder != "" {
		file = strings.TrimPrefix(file, s.folder+"/")
	}
	subject := text.Head(cmp.Or(input.Get("command").Str, file, input.Get("pattern").Str, input.Raw), maxToolStepBytes)
	return strings.Join(strings.Fields(tool+": "+subject), " ")
}

// toolResults notes the calls that ran. A call with bad input, or to an unknown tool, fails before any hook is asked,
// so an error counts only if Claude Code says that it had accepted the call.
func (s *claudeStream) toolResults(event gjson.Result) {
	accepted := map[string]bool{}
	for _, meta := range event.Get("tool_result_meta").Array() {
		accepted[meta.Get("id").Str] = meta.Get("permission_decision.decision").Str == "accept" && !meta.Get("non_execution_kind").Exists()
	}
	for _, block := range event.Get("message.content").Array() {
		id := block.Get("tool_use_id").Str
		ran := block.Get("type").Str == "tool_result" && (!block.Get("is_error").Bool() || accepted[id])
		if ran && len(s.outcome.Executed) <= toolgate.MaxCalls {
			s.outcome.Executed = append(s.outcome.Executed, strings.Clone(text.Head(id, maxIDBytes))) // the clone frees the line
		}
	}
}

func (s *claudeStream) result(event gjson.Result) {
	s.ended = true
	if usd := event.Get("total_cost_usd").Num; usd > 0 {
		s.outcome.ReportedMicroUSD = contracts.MicroUSD(min(usd, maxReportedUSD))
	}
	said, subtype := event.Get("result").Str, event.Get("subtype").Str
	// An API error has the subtype "success", and an interrupted run exits with status 0.
	if event.Get("is_error").Bool() || subtype != "success" {
		s.fail("Claude Code failed: " + cmp.Or(said, event.Get("errors.0").Str, event.Get("terminal_reason").Str, subtype))
		return
	}
	s.outcome.Failed, s.outcome.Message = false, ""
	s.outcome.Summary = cmp.Or(text.Head(said, MaxSummaryBytes), s.outcome.Summary)
}
