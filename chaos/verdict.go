//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// judge runs once every fault is healed. The cluster must settle, and all that it did must keep the promises.
func (t *trial) judge() {
	t.allUp()
	for _, m := range t.machines {
		m.awaitMember()
	}
	t.endTasks()
	t.eventually(checkLeftovers, "the removal of every workspace and Harness", t.tidy)
	t.eventually(checkReplicas, "agreement of the voters", t.replicasAgree)
	var tasks []*reinsv1.Task
	if !t.eventually(checkEvents, "a reading of all events from every voter", t.rereadEvents) ||
		!t.eventually(checkProgress, "a listing of the tasks", func() (err error) { tasks, err = t.listTasks(); return err }) {
		return
	}
	t.judgeHistory(tasks)
	t.judgeDeliveries(tasks)
	t.judgeRuns(tasks)
	for _, m := range t.machines {
		m.stop(syscall.SIGTERM)
		m.examine()
	}
	t.eventually(checkLeftovers, "the end of every process", func() error {
		if left := processes(); len(left) > 0 {
			return fmt.Errorf("these are left: %v", left)
		}
		return nil
	})
}

func (t *trial) listTasks() (all []*reinsv1.Task, err error) {
	for request := (&reinsv1.ListTasksRequest{Limit: 500}); ; {
		page, err := call(t.ctx, t.admin.ListTasks, request)
		if err != nil {
			return nil, err
		}
		if all, request.Before = append(all, page.Tasks...), page.Next; page.Next == "" {
			return all, nil
		}
	}
}

// endTasks does only what needs a person. Reins must do the rest by itself.
func (t *trial) endTasks() {
	verbs := map[reinsv1.Task_State]string{reinsv1.Task_PENDING: verbClaim, reinsv1.Task_WAITING_HUMAN: verbApprove}
	r, skipped := t.random(-100), time.Duration(0)
	t.eventually(checkProgress, "the end of every task", func() error {
		t.allUp()
		tasks, err := t.listTasks()
		for _, task := range tasks {
			if verb, ok := verbs[task.State]; ok {
				t.load.command(r, task, verb, personCount)
			}
			// A leader whose clock was ahead set its timers by that clock. They must still fire once that time has come.
			if ahead := time.Until(task.UpdatedAt.AsTime()); task.WakeAt != nil && task.State != reinsv1.Task_WAITING_HUMAN && ahead > skipped {
				skipped = ahead
				t.log.Printf("moving every clock on by %s, for the timer of %s", ahead, task.Id)
				for _, m := range t.machines {
					t.must(m.setClock(ahead))
				}
			}
			if !task.State.Ended() || task.Unsealed() != nil {
				err = errors.Join(err, fmt.Errorf("%s is %s: %s", task.Id, task.State, task.Status))
			}
		}
		return err
	})
}

func (t *trial) tidy() (err error) {
	for _, m := range t.machines {
		if left, _ := os.ReadDir(m.disk.path("data", "harness", "runs")); len(left) > 0 {
			err = errors.Join(err, fmt.Errorf("%s holds %v", m, left))
		}
	}
	if slices.ContainsFunc(processes(), process.isHarness) {
		err = errors.Join(err, errors.New("a Harness still runs"))
	}
	return err
}

func (t *trial) replicasAgree() error {
	nodes, err := t.nodes(true)
	first := nodes[t.machines[0].address()]
	for _, m := range t.voters() {
		if own := nodes[m.address()]; own.GetStateDigest() == "" || own.AppliedIndex != first.AppliedIndex || own.StateDigest != first.StateDigest {
			return errors.Join(err, fmt.Errorf("the first voter is {%v}, and %s is {%v}", first, m, own))
		}
	}
	return nil
}

func (t *trial) rereadEvents() error {
	seen := uint64(len(t.stream.all()))
	status, err := call(t.ctx, t.admin.GetStatus, &reinsv1.GetStatusRequest{})
	if err != nil {
		return err
	}
	if status.Sequence < seen {
		return fmt.Errorf("%d events were streamed, and only %d are left", seen, status.Sequence)
	}
	for _, m := range t.voters() {
		err = errors.Join(err, t.stream.read(m, 0, status.Sequence, patience/3))
	}
	return err
}
