// Package toolgate decides and counts an agent's tool calls before they run.
// The Gate lives in the Harness. Hook is its client, which the agent starts inside the sandbox for each call.
package toolgate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
)

const (
	// MaxCallBytes bounds the description of one call, which holds the whole of a file to be written.
	MaxCallBytes = 64 << 20
	// MaxCalls is the limit of a gate that is given none. It bounds the IDs that the gate remembers.
	MaxCalls = 1_000_000

	maxNameBytes = 256
)

// Options configure a Gate. The callbacks may be nil. They run one at a time, before the agent gets its answer,
// and may call the Gate's methods.
type Options struct {
	// Limit is how many calls may run. Zero means none is set.
	Limit uint32
	// Lease is asked before each decision, and its error denies the call.
	Lease func() error
	// OnCall hears of every decision.
	OnCall func(Call)
	// OnStop means "end the run now". It is called at most once, for the first call past the limit.
	OnStop func(message string)
}

// Call is one decided tool call.
type Call struct {
	// ID is the model's tool_use ID.
	ID    string
	Tool  string
	Input json.RawMessage
	// Allowed says whether the call may run, and Reason why it may not.
	Allowed bool
	Reason  string
	// Calls is how many calls have been allowed, this one included.
	Calls uint32
}

// Gate is the http.Handler that Hook posts calls to, at any path.
type Gate struct {
	options Options

	deciding sync.Mutex // held through a decision and its callbacks, so that they are heard in order
	stopped  bool

	mu      sync.Mutex
	calls   uint32
	decided map[string]bool
}

// New returns a Gate that has counted nothing.
func New(options Options) *Gate {
	if options.Limit == 0 {
		options.Limit = MaxCalls
	}
	return &Gate{options: options, decided: map[string]bool{}}
}

// Calls returns how many calls were allowed. It never exceeds the limit.
func (g *Gate) Calls() uint32 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.calls
}

// Decided reports whether the gate ruled on this call. One that ran without a ruling went around the gate.
func (g *Gate) Decided(toolUseID string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.decided[toolUseID]
}

// question is the part of a PreToolUse hook's input that the gate reads.
type question struct {
	ID    string          `json:"tool_use_id"`
	Tool  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
}

// ruling is the gate's answer to Hook. Its zero value denies.
type ruling struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		http.Error(w, "the tool gate takes only POST", http.StatusMethodNotAllowed)
		return
	}
	var q question
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, MaxCallBytes)).Decode(&q); err != nil {
		http.Error(w, fmt.Sprintf("a tool call must be JSON of at most %d MiB: %v", MaxCallBytes>>20, err), http.StatusBadRequest)
		return
	}
	if q.ID == "" || q.Tool == "" || max(len(q.ID), len(q.Tool)) > maxNameBytes {
		http.Error(w, fmt.Sprintf("a tool call needs a tool_use_id and a tool_name of 1 to %d bytes", maxNameBytes), http.StatusBadRequest)
		return
	}
	call := g.decide(q)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(ruling{call.Allowed, call.Reason}) // a hook that hears nothing denies
}

func (g *Gate) decide(q question) Call {
	g.deciding.Lock()
	defer g.deciding.Unlock()

	var lapsed error
	if g.options.Lease != nil {
		lapsed = g.options.Lease()
	}
	g.mu.Lock()
	// A repeated ID counts again: the model chooses IDs, and could give every call the same one.
	allowed := lapsed == nil && g.calls < g.options.Limit
	if allowed {
		g.calls++
	}
	if len(g.decided) <= MaxCalls {
		g.decided[q.ID] = true
	}
	call := Call{ID: q.ID, Tool: q.Tool, Input: q.Input, Allowed: allowed, Calls: g.calls}
	g.mu.Unlock()

	if lapsed != nil {
		call.Reason = lapsed.Error()
	} else if !allowed {
		call.Reason = fmt.Sprintf("the agent used all of its %d tool calls; raise the limit with --max-tool-calls, or budget.max_tool_calls in reins.yaml", g.options.Limit)
	}
	if g.options.OnCall != nil {
		g.options.OnCall(call)
	}
	if !allowed && lapsed == nil && !g.stopped && g.options.OnStop != nil {
		g.stopped = true
		g.options.OnStop(call.Reason)
	}
	return call
}
