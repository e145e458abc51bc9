package node

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reins-dev/reins/cluster"
	"github.com/reins-dev/reins/harness"
)

// silentAfter is how long a worker may go without an answer from the leader and still count as healthy.
const silentAfter = 5 * time.Second

// leaseKeeper sends this node's heartbeats, and passes the leases that they win on to the Harnesses.
type leaseKeeper struct {
	*node
	launcher *harness.Launcher

	mu sync.Mutex
	// starting holds the runs that fetch their inputs, and so have no folder yet.
	starting map[string]bool
	answered time.Time
}

func (k *leaseKeeper) keep() {
	var logged string
	for k.ctx.Err() == nil {
		wait := k.self.NextHeartbeat(k.ctx)
		err := k.renew()
		if errors.Is(err, cluster.ErrRemoved) {
			k.stopRuns()
			k.stop(err)
		} else if err != nil && k.healthy() != nil && k.ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			k.log.Warn("no word from the leader; runs here stop when their leases lapse", "error", err)
		}
		wait()
	}
}

func (k *leaseKeeper) renew() error {
	runIDs, err := k.launcher.Held()
	if err != nil {
		return err
	}
	k.mu.Lock()
	runIDs = slices.AppendSeq(runIDs, maps.Keys(k.starting))
	k.mu.Unlock()
	granted, until, err := k.ask(k.ctx, runIDs)
	if err != nil {
		return err
	}
	for _, id := range runIDs {
		if slices.Contains(granted, id) {
			err = errors.Join(err, k.launcher.Renew(id, until))
		} else {
			err = errors.Join(err, k.launcher.Stop(id))
		}
	}
	return err
}

func (k *leaseKeeper) stopRuns() {
	runIDs, err := k.launcher.Held()
	for _, id := range runIDs {
		err = errors.Join(err, k.launcher.Release(id))
	}
	if err != nil {
		k.log.Warn("runs stop when their leases lapse, and their folders stay", "error", err)
	}
}

// ask counts a lease from before the request is sent, and the leader from after it arrives. So however long either
// message is delayed, the Harness stops before the leader gives the run up.
func (k *leaseKeeper) ask(ctx context.Context, runIDs []string) (granted []string, until harness.Deadline, err error) {
	sent := harness.Now()
	response, err := k.self.Heartbeat(ctx, runIDs)
	if err != nil {
		return nil, 0, err
	}
	k.mu.Lock()
	k.answered = time.Now()
	k.mu.Unlock()
	if response.Lease != nil {
		until = sent.Add(response.Lease.AsDuration())
	}
	return response.RunIds, until, nil
}

// holdWhileStarting has a run's lease renewed until done is called.
func (k *leaseKeeper) holdWhileStarting(runID string) (done func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.starting[runID] = true
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.starting, runID)
	}
}

func (k *leaseKeeper) healthy() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.answered) > silentAfter {
		return errors.New("no word from the leader")
	}
	return nil
}
