package node

import (
	"runtime/debug"
	"time"

	"github.com/reins-dev/reins/persistence"
)

const (
	restInterval = 2 * time.Second
	// busyEntries in one interval leave garbage worth returning. Badger lets go of its buffers over restRounds intervals.
	busyEntries = 1000
	restRounds  = 10
)

// returnMemoryAtRest gives back what a start or a burst of work left. Go would take minutes to, with no new garbage to prompt it.
func (v *voter) returnMemoryAtRest(state *persistence.State) {
	last, rounds := state.Head().AppliedIndex, 2
	for tick := time.Tick(restInterval); ; {
		select {
		case <-tick:
		case <-v.ctx.Done():
			return
		}
		applied := state.Head().AppliedIndex
		if applied-last > busyEntries {
			rounds = restRounds
		} else if rounds > 0 {
			rounds--
			debug.FreeOSMemory()
		}
		last = applied
	}
}
