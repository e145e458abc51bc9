package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const (
	maxModelBytes = 256
	// minAnswerTokens is the least output that is worth a request, and minThinkingTokens the API's least thinking budget.
	minAnswerTokens   = 1024
	minThinkingTokens = 1024
	// expansionTokens allows for an image, which the provider scales down to a few thousand tokens however small its
	// file is, and for the description that the provider supplies for a tool such as text_editor.
	expansionTokens = 8192
)

// clientTools are the prefixes of the tool types that the agent runs itself. The provider runs any other.
var clientTools = []string{"custom", "bash_", "text_editor_", "computer_", "memory_"}

// parseMessages reads a request of the Messages API. betas is its anthropic-beta header.
// A request to count tokens has no max_tokens, and gets a maxOutput of -1.
func parseMessages(body []byte, betas string) (*request, error) {
	top, err := decodeObject(body)
	if err != nil {
		return nil, fmt.Errorf("the request is not valid JSON: %w", err)
	}
	r := &request{model: as[string](top["model"]), maxOutput: -1}
	if r.model == "" || len(r.model) > maxModelBytes {
		return nil, fmt.Errorf("model must be a name of 1 to %d bytes", maxModelBytes)
	}
	if limit, ok := top["max_tokens"]; ok {
		if r.maxOutput, err = as[json.Number](limit).Int64(); err != nil || r.maxOutput < 0 || r.maxOutput > maxTokens {
			return nil, fmt.Errorf("max_tokens must be a whole number from 0 to %d", maxTokens)
		}
	}
	r.minOutput = min(r.maxOutput, minAnswerTokens)
	if thinking := as[object](top["thinking"]); thinking["budget_tokens"] != nil {
		r.minOutput = min(r.maxOutput, minAnswerTokens+minThinkingTokens)
		delete(thinking, "budget_tokens")
	}
	if err := checkSettings(top); err != nil {
		return nil, err
	}

	messages := as[[]any](top["messages"])
	for _, noInput := range []string{"messages", "max_tokens", "stream", "metadata"} {
		delete(top, noInput)
	}
	head := scan{request: r}
	head.unmark(top)
	head.tools(as[[]any](top["tools"]))
	top["system"] = head.content(top["system"])
	r.add(encode([]any{betas, top}), head.extraTokens, head.opaque)
	err = head.err
	for _, message := range messages {
		s := scan{request: r}
		if fields, ok := message.(object); ok {
			fields["content"] = s.content(fields["content"])
		}
		r.add(encode(message), s.extraTokens, s.opaque)
		err = cmp.Or(err, s.err)
	}
	return r, err
}

func unbounded(what string) error {
	return errors.New(what + " cannot be used: Reins admits only requests whose cost it can bound, and that reach nothing but the model")
}

// checkSettings refuses what makes the provider call a model more than once, reach the network, or charge another price.
func checkSettings(top object) error {
	for name, value := range top {
		if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			// Some servers match keys without regard to case.
			return fmt.Errorf("%.64q is no field of the Messages API", name)
		}
		list, isList := value.([]any)
		if value == nil || isList && len(list) == 0 {
			continue
		}
		switch name {
		case "mcp_servers", "container", "compaction", "fallbacks":
			return unbounded(name)
		case "speed", "inference_geo":
			if word := as[string](value); word != "standard" && word != "global" {
				return unbounded(fmt.Sprintf("%s %.64q", name, word))
			}
		}
	}
	for _, edit := range as[[]any](as[object](top["context_management"])["edits"]) {
		if kind := as[string](as[object](edit)["type"]); !strings.HasPrefix(kind, "clear_") {
			return unbounded(fmt.Sprintf("the context edit %.64q", kind))
		}
	}
	return nil
}

// scan looks through one part of a request, and puts it in its canonical form.
type scan struct {
	request     *request
	extraTokens int64
	opaque      bool
	err         error
}

// unmark notes and removes a cache marker. Claude Code moves them with every request, and they are no input.
func (s *scan) unmark(fields object) {
	if marker := fields["cache_control"]; marker != nil {
		s.request.cache = max(s.request.cache, cacheBriefly)
		if ttl := as[string](as[object](marker)["ttl"]); ttl != "" && ttl != "5m" {
			s.request.cache = cacheForAnHour
		}
	}
	delete(fields, "cache_control")
}

func (s *scan) tools(tools []any) {
	for _, tool := range tools {
		s.unmark(as[object](tool))
		kind := cmp.Or(as[string](as[object](tool)["type"]), "custom")
		if !slices.ContainsFunc(clientTools, func(prefix string) bool { return strings.HasPrefix(kind, prefix) }) {
			s.err = unbounded(fmt.Sprintf("the server tool %.64q", kind))
		} else if kind != "custom" {
			s.extraTokens += expansionTokens
		}
	}
}

// content returns a message's content as a list of blocks. Claude Code turns a string into a block to mark it, and back.
func (s *scan) content(content any) any {
	if text, ok := content.(string); ok {
		return []any{object{"type": "text", "text": text}}
	}
	for _, item := range as[[]any](content) {
		block := as[object](item)
		s.unmark(block)
		source := as[object](block["source"])
		switch from := as[string](source["type"]); {
		case from == "url" || from == "file":
			s.err = unbounded("content given by " + from)
		case block["type"] == "image":
			s.extraTokens += expansionTokens
		case block["type"] == "document":
			s.opaque = true
		}
		for _, holder := range []object{block, source} {
			if holder["content"] != nil {
				holder["content"] = s.content(holder["content"])
			}
		}
	}
	return content
}

// lowerOutput returns the request's body with a lower max_tokens, and a thinking budget that stays under it.
func lowerOutput(body []byte, maxOutput int64) ([]byte, error) {
	body, err := sjson.SetBytes(body, "max_tokens", maxOutput)
	if budget := gjson.GetBytes(body, "thinking.budget_tokens"); err == nil && budget.Int() >= maxOutput {
		// Each new thinking budget empties the provider's cache of the messages. A power of two changes seldom.
		room := max(maxOutput-minAnswerTokens, minThinkingTokens)
		return sjson.SetBytes(body, "thinking.budget_tokens", int64(1)<<(bits.Len64(uint64(room))-1))
	}
	return body, err
}

// countBody returns the body that asks count_tokens about a request.
func countBody(body []byte) []byte {
	return []byte(gjson.GetBytes(body, "{model,messages,system,tools,tool_choice,thinking,output_config,output_format,context_management}").Raw)
}
