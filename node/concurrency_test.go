package node_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/actors"
	"github.com/reins-dev/reins/bench/nowork"
	pb "github.com/reins-dev/reins/contracts/reinsv1"
)

func TestALifecycleThatFindsAFreeSlotTakesFiveEntries(t *testing.T) {
	n := start(t, t.TempDir(), 1, nowork.Harness{})
	task := call(n.DecideTask, &pb.DecideTaskRequest{TaskId: n.submit(true).Id, Decision: "approve", Wait: true}).Task
	require.Equal(t, pb.Task_DONE, task.State)
	require.EqualValues(t, 5, task.Version)
}

func TestOneKeySentManyTimesAtOnceActsOnce(t *testing.T) {
	n := start(t, t.TempDir(), 1, nowork.Harness{})
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			task := call(n.SubmitTask, &pb.SubmitTaskRequest{Project: "p", Text: "work", Key: "submit", Wait: true}).Task
			call(n.DecideTask, &pb.DecideTaskRequest{TaskId: task.Id, Decision: "approve", Key: "approve", Wait: true})
		})
	}
	all.Wait()
	tasks := call(n.ListTasks, &pb.ListTasksRequest{}).Tasks
	require.Len(t, tasks, 1)
	require.Len(t, tasks[0].Approvals, 1)
	require.Len(t, tasks[0].Runs, 1)

	other := n.submit(true) // it gets the only slot, so no refused submission kept that
	_, err := try(n.DecideTask, &pb.DecideTaskRequest{TaskId: other.Id, Decision: "approve", Key: "approve"})
	require.ErrorContains(t, err, "used for another request")
}

// counting notes how many runs it has at once.
type counting struct {
	nowork.Harness
	live, overbooked atomic.Int32
	unreleased       sync.Map
}

func (h *counting) Execute(ctx context.Context, job actors.Job) (*pb.Result, error) {
	h.unreleased.Store(job.RunID, nil)
	if h.live.Add(1) > 3 {
		h.overbooked.Add(1)
	}
	defer h.live.Add(-1)
	runtime.Gosched()
	return h.Harness.Execute(ctx, job)
}

// Release may be repeated for a run, since the leader also releases those that it finds.
func (h *counting) Release(runID string) error { h.unreleased.Delete(runID); return nil }

func (h *counting) allReleased() bool {
	for range h.unreleased.Range {
		return false
	}
	return true
}

func TestRacingCommandsLeaveEveryTaskSettledAndEverySlotFree(t *testing.T) {
	harness := &counting{}
	n := start(t, t.TempDir(), 3, harness)
	var ids []string
	for range 12 {
		ids = append(ids, n.submit(false).Id)
	}
	var all sync.WaitGroup
	for seed := range uint64(16) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 60 { // most are refused, and that is the point
				switch id := ids[random.IntN(len(ids))]; random.IntN(4) {
				case 0:
					_, _ = try(n.CancelTask, &pb.CancelTaskRequest{TaskId: id})
				case 1:
					_, _ = try(n.DecideTask, &pb.DecideTaskRequest{TaskId: id, Decision: "approve"})
				default:
					_, _ = try(n.RetryTask, &pb.RetryTaskRequest{TaskId: id})
				}
			}
		})
	}
	all.Wait()
	for _, id := range ids {
		require.True(t, call(n.WaitTask, &pb.WaitTaskRequest{TaskId: id}).Task.Settled())
	}
	require.Equal(t, pb.Task_WAITING_HUMAN, n.submit(true).State)
	require.Zero(t, harness.overbooked.Load())
	require.Eventually(t, harness.allReleased, time.Minute, time.Millisecond)
	require.Eventually(t, func() bool {
		status := call(n.GetStatus, &pb.GetStatusRequest{})
		return len(status.Outbox) == 1 && status.Outbox[0].Sequence == status.Sequence
	}, time.Minute, 10*time.Millisecond)
}

func TestAQueueKeepsItsOrderAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	n := start(t, dir, 0, nowork.Harness{})
	var ids []string
	for range 20 {
		ids = append(ids, n.submit(false).Id)
	}
	n.stop()

	n = start(t, dir, 1, nowork.Harness{})
	var previous time.Time
	for _, id := range ids {
		started := call(n.WaitTask, &pb.WaitTaskRequest{TaskId: id}).Task.LastRun().StartedAt.AsTime()
		require.True(t, started.After(previous))
		previous = started
	}
}
