//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/digest"
)

func (t *trial) judgeHistory(tasks []*reinsv1.Task) {
	operations, streamed := map[string][]operation{}, map[string][]*reinsv1.Event{}
	for _, op := range t.load.history.operations {
		if operations[op.Title] = append(operations[op.Title], op); op.Outcome == unknown {
			t.report.Unknown++
		}
	}
	for _, event := range t.stream.all() {
		streamed[event.TaskId] = append(streamed[event.TaskId], event)
	}
	t.report.Tasks, t.report.Operations, t.report.Events = len(tasks), len(t.load.history.operations), len(t.stream.all())
	for _, task := range tasks {
		own := operations[task.Title]
		delete(operations, task.Title) // so that a twin of this task has no submission to explain it
		timeline, err := call(t.ctx, t.admin.GetTimeline, &reinsv1.GetTimelineRequest{TaskId: task.Id})
		versions, whole := versionsOf(timeline.GetEvents())
		if !whole || len(versions) != int(task.Version)+1 ||
			!slices.EqualFunc(timeline.GetEvents(), streamed[task.Id], func(a, b *reinsv1.Event) bool { return proto.Equal(a, b) }) {
			t.violate(checkEvents, "the timeline of %s does not match its version and the stream (%v)", task.Id, err)
			continue
		}
		t.judgeCommands(task, versions, own)
		if result := linearizable(versions, own); result != porcupine.Ok {
			t.violate(checkLinearizable, "the history of %s (%q) is %s", task.Id, task.Title, result)
		}
		t.judgeRunOrder(timeline.Events)
	}
	for title, own := range operations {
		if slices.ContainsFunc(own, func(op operation) bool { return op.Outcome == acknowledged }) {
			t.violate(checkDurability, "the acknowledged task %q is gone", title)
		}
	}
}

func (t *trial) judgeCommands(task *reinsv1.Task, versions []version, operations []operation) {
	senders := map[string]operation{}
	for _, op := range operations {
		if op.Verb == verbRead {
			continue
		}
		senders[op.Principal] = op
		if times := timesApplied(versions, op); times > 1 || op.Outcome == acknowledged && times == 0 || op.Outcome == refused && times > 0 {
			t.violate(checkDurability, "%s has %d times the command %+v", task.Id, times, op)
		}
	}
	for number, one := range versions {
		if _, sent := senders[one.person]; one.person != "" && !sent {
			t.violate(checkDurability, "version %d of %s is a command that nobody sent to it", number, task.Id)
		}
	}
	for _, approval := range task.Approvals {
		op := senders[approval.Principal]
		if op.Verb != approval.Decision || op.Tree != "" && op.Tree != approval.Tree || approval.Commit != "" && op.Verb != verbApprove {
			t.violate(checkDelivery, "%s has the decision {%v}, but that person sent %+v", task.Id, approval, op)
		}
	}
}

// judgeRunOrder checks that runs take turns, and that a result which comes too late changes no state.
func (t *trial) judgeRunOrder(timeline []*reinsv1.Event) {
	var current string
	var state reinsv1.Task_State
	for _, event := range timeline {
		fits := true
		switch {
		case event.Type == "agent.run.started":
			fits, current = current == "", event.RunId
		case endsRun(event):
			fits, current = current == event.RunId, ""
		case event.Type == "agent.run.sealed":
			fits = event.State == state
		case current != "":
			fits = event.State == reinsv1.Task_EXECUTING
		}
		if state = event.State; !fits {
			t.violate(checkCurrentRun, "this does not come from the task's current run: {%v}", event)
		}
	}
}

func (t *trial) judgeDeliveries(tasks []*reinsv1.Task) {
	pushes, err := t.forge.pushes()
	if !t.must(err) {
		return
	}
	for _, task := range tasks {
		branch := "reins/" + task.Id
		own, approvals := pushes["refs/heads/"+branch], task.Approvals
		delete(pushes, "refs/heads/"+branch)
		t.report.Pushes += len(own)
		for _, pushed := range own { // newest first, and each must have an earlier approval than the last
			at := slices.IndexFunc(approvals, func(a *reinsv1.Approval) bool { return a.Commit == pushed.commit })
			if at < 0 || approvals[at].Tree != pushed.tree || task.FindRun(approvals[at].RunId).GetTree() != pushed.tree || pushed.parents != task.BaseCommit {
				t.violate(checkDelivery, "%s got %+v without an approval of it, or again, or out of order", branch, pushed)
				break
			}
			approvals = approvals[:at]
		}
		if task.State == reinsv1.Task_DONE && (len(own) == 0 || own[0].commit != task.Delivery.Commit || task.Delivery.Url != t.forge.pullURL(branch)) {
			t.violate(checkDelivery, "%s is DONE with {%v}, but the forge has %v and %q", task.Id, task.Delivery, own, t.forge.pullURL(branch))
		}
	}
	for ref := range pushes {
		t.violate(checkDelivery, "%s was pushed, and is no task's branch", ref)
	}
}

// stopGrace is the time that a sandbox has to stop.
const stopGrace = time.Second

var neverStarted = regexp.MustCompile(`never started|stopped before it began|could not start`)

func (t *trial) judgeRuns(tasks []*reinsv1.Task) {
	seen := t.agents.lastSeen()
	if len(seen) == 0 {
		t.violate(checkSuite, "no agent was ever heard from")
	}
	var readers errgroup.Group
	readers.SetLimit(2)
	for _, task := range tasks {
		for _, run := range task.Runs {
			t.report.Runs++
			last, ran := seen[run.Id]
			delete(seen, run.Id)
			if ended := t.stream.endOf(run.Id); ended != 0 && last-ended > lease+stopGrace {
				t.violate(checkAgents, "the agent of %s outlived its run by %s", run.Id, last-ended)
			}
			if excused := run.Lost || !ran && (neverStarted.MatchString(run.Message) || run.State == reinsv1.Run_CANCELED); run.Evidence == "" && !excused {
				result, _ := call(t.ctx, t.admin.GetResult, &reinsv1.GetResultRequest{RunId: run.Id}) // only to say why
				t.violate(checkEvidence, "this run has no evidence: {%v} {%v}", run, result)
			}
			readers.Go(func() error {
				if err := t.readBack(run); err != nil {
					t.violate(checkEvidence, "run %s does not read back: %v", run.Id, err)
				}
				return nil
			})
		}
	}
	t.must(readers.Wait())
	for run := range seen {
		t.violate(checkAgents, "an agent ran for %s, which no task has", run)
	}
}

func (t *trial) readBack(run *reinsv1.Run) error {
	if run.Evidence == "" {
		return nil
	}
	response, err := call(t.ctx, t.admin.GetResult, &reinsv1.GetResultRequest{RunId: run.Id})
	for _, file := range response.GetResult().GetEvidence() {
		var content bytes.Buffer
		if failure := t.admin.CopyEvidence(t.ctx, &content, run.Id, file.Name); failure != nil || digest.Of(content.Bytes()) != file.Digest {
			err = errors.Join(err, fmt.Errorf("%s is not what was sealed", file.Name), failure)
		}
	}
	if run.State != reinsv1.Run_SUCCEEDED {
		if run.Tree != "" {
			err = errors.Join(err, t.admin.CopyDiff(t.ctx, io.Discard, run.Id))
		}
		return err
	}
	var diff strings.Builder
	if err := errors.Join(err, t.admin.CopyDiff(t.ctx, &diff, run.Id)); err != nil {
		return err
	}
	if !strings.Contains(diff.String(), "+made by "+run.Id+".") {
		t.violate(checkCurrentRun, "the change of %s is not its own agent's: %s", run.Id, &diff)
	}
	return nil
}
