//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/reins-dev/reins/actors/lifecycle"
	"github.com/reins-dev/reins/contracts/reinsv1"
)

// The verbs.
const (
	verbRead    = "read"
	verbSubmit  = "submit"
	verbClaim   = "claim"
	verbCancel  = "cancel"
	verbRetry   = "retry"
	verbApprove = reinsv1.DecisionApprove
	verbReject  = reinsv1.DecisionReject
	verbRevise  = reinsv1.DecisionRevise
)

// The outcomes.
const (
	acknowledged = "acknowledged"
	refused      = "refused"
	unknown      = "unknown"
)

// operation is one command or read, as its caller saw it.
type operation struct {
	// Title names the task, since the caller of a submission may never learn the ID.
	Title, Verb string
	// Principal sends no other command to this task, so the timeline shows which commands took effect, and how often.
	Principal, Outcome string
	Call, Return       time.Duration
	// Version and State are what the answer said of the task, if anything.
	Version uint32
	State   reinsv1.Task_State
	// Tree is what an approval was for.
	Tree  string `json:",omitempty"`
	Error string `json:",omitempty"`
}

type history struct {
	mu         sync.Mutex
	operations []operation
}

func (h *history) add(op operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, op)
}

func (h *history) save(path string) error {
	var lines bytes.Buffer
	for _, op := range h.operations {
		if err := json.NewEncoder(&lines).Encode(op); err != nil {
			return err
		}
	}
	return os.WriteFile(path, lines.Bytes(), 0o600)
}

// version is one commit to a task: the person whose command it was, if any, and the state that it left.
type version struct {
	person string
	state  reinsv1.Task_State
	events []string
}

// versionsOf reads a timeline. Version 0 is the task before it exists. It is not ok if a version is missing.
func versionsOf(timeline []*reinsv1.Event) (versions []version, ok bool) {
	versions = []version{{}}
	for _, event := range timeline {
		if int(event.TaskVersion) == len(versions) {
			versions = append(versions, version{})
		} else if int(event.TaskVersion) != len(versions)-1 {
			return nil, false
		}
		last := &versions[len(versions)-1]
		if last.state, last.events = event.State, append(last.events, event.Type); lifecycle.IsPerson(event.Principal) {
			last.person = event.Principal
		}
	}
	return versions, true
}

// allows is the manual's table of what a person may do in each state. It is written apart from the product's rules.
func allows(state reinsv1.Task_State, verb string) bool {
	inReview := state == reinsv1.Task_WAITING_HUMAN || state == reinsv1.Task_BLOCKED
	switch verb {
	case verbSubmit:
		return state == reinsv1.Task_STATE_UNSPECIFIED
	case verbClaim:
		return state == reinsv1.Task_PENDING
	case verbCancel:
		return !state.Ended() && state != reinsv1.Task_DELIVERING
	case verbRetry:
		return state.Ended() || state == reinsv1.Task_WAITING_TOOL
	case verbRevise:
		return inReview || state.Ended()
	default:
		return inReview
	}
}

// effects names an event that each command must cause.
var effects = map[string][]string{
	verbSubmit: {"task.created"}, verbClaim: {"task.ready"}, verbCancel: {"task.canceled"}, verbRetry: {"task.ready", "task.delivering"},
	verbApprove: {"task.delivering"}, verbReject: {"task.rejected"}, verbRevise: {"task.ready"},
}

// step is the model. Its state is the task's version, which Reins may advance through its own commits at any time,
// but through a person's only by that person's command.
func step(versions []version, at int, op operation) (ok bool, next int) {
	for ; at < len(versions); at++ {
		here, byPerson := versions[at], at+1 < len(versions) && versions[at+1].person != ""
		switch {
		case op.Verb == verbRead:
			if at == int(op.Version) {
				return here.state == op.State, at
			}
		case op.Outcome == refused:
			if here.state == op.State {
				return !allows(here.state, op.Verb), at
			}
		case byPerson:
			made := versions[at+1]
			fits := slices.ContainsFunc(effects[op.Verb], func(event string) bool { return slices.Contains(made.events, event) })
			return made.person == op.Principal && allows(here.state, op.Verb) && fits, at + 1
		}
		if byPerson {
			break
		}
	}
	return false, at
}

// linearizable has Porcupine look for an order of one task's operations that the model and real time both allow.
func linearizable(versions []version, operations []operation) porcupine.CheckResult {
	var checked []porcupine.Operation
	add := func(op operation) {
		checked = append(checked, porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)})
	}
	for _, op := range operations {
		switch {
		case op.Outcome == unknown && timesApplied(versions, op) > 0:
			op.Return = math.MaxInt64
			add(op)
		case op.Outcome == acknowledged && op.Verb != verbRead:
			add(op)
			op.Verb = verbRead // its answer is a read too
			add(op)
		case op.Outcome == acknowledged, op.Outcome == refused && op.State != reinsv1.Task_STATE_UNSPECIFIED:
			add(op)
		}
	}
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Init: func() any { return 0 },
		Step: func(at, op, _ any) (bool, any) { return step(versions, at.(int), op.(operation)) },
	}, checked, patience)
}

func timesApplied(versions []version, op operation) (times int) {
	for _, one := range versions {
		if one.person == op.Principal {
			times++
		}
	}
	return times
}
