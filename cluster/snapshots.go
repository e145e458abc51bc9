package cluster

import (
	"time"

	"github.com/hashicorp/raft"
)

const (
	snapshotCheckInterval = 250 * time.Millisecond
	// A snapshot is taken once the log since the last one is this many times that one's size. So the cost of
	// snapshots stays a fixed share of the cost of writing, however large the state grows.
	logToStateRatio = 2
)

// newestSnapshot returns a zero description if there is no snapshot.
func (v *Voter) newestSnapshot() (*raft.SnapshotMeta, error) {
	all, err := v.snapshots.List()
	if len(all) == 0 {
		return &raft.SnapshotMeta{}, err
	}
	return all[0], err
}

func (v *Voter) snapshotWhenDue() {
	tick := time.NewTicker(snapshotCheckInterval)
	defer tick.Stop()
	for {
		select {
		case <-v.ctx.Done():
			return
		case <-tick.C:
		}
		grown := v.config.State.BytesSinceSnapshot()
		if grown < v.config.SnapshotBytes {
			continue
		}
		newest, err := v.newestSnapshot()
		if err == nil && grown >= logToStateRatio*newest.Size {
			err = v.raft.Snapshot().Error()
		}
		if err != nil {
			v.self.settings.Log.Warn("no snapshot was taken, so the log keeps growing", "error", err)
		}
	}
}
