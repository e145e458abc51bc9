//go:build linux

package main

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// outage is how long a machine stays down: mostly briefly, and now and then for longer than the lease.
func outage(r *rand.Rand) time.Duration {
	if r.IntN(8) == 0 {
		return 2 * lease
	}
	return between(r, 0, time.Second)
}

func (t *trial) killNode(r *rand.Rand) bool {
	m := t.victim(r, t.machines)
	killed := m.stop(syscall.SIGKILL)
	t.sleep(outage(r))
	return m.ensureUp() && killed
}

func (t *trial) killMachine(r *rand.Rand) bool {
	m := t.victim(r, t.machines)
	killed := m.node.Load().alive() && m.halt() && t.must(m.disk.mount())
	t.sleep(outage(r))
	return m.ensureUp() && killed
}

func (t *trial) cutPowerOfOne(r *rand.Rand) bool {
	return t.cutPower(outage(r), t.victim(r, t.machines))
}

// cutPowerOfVoters strikes just after an acknowledgement. Earlier writes are flushed, so that a node which failed to
// sync would come back looking sound, and only lack the last of them.
func (t *trial) cutPowerOfVoters(r *rand.Rand) bool {
	for _, m := range t.voters() {
		t.must(m.disk.writeBack())
	}
	if id := t.load.submit(r, 2, true); id != "" {
		defer t.load.adopt(id)
	}
	return t.cutPower(0, t.voters()...)
}

func (t *trial) cutPower(outage time.Duration, machines ...*machine) bool {
	for _, m := range machines { // all freeze first, so that none sees another go or its own disk fail
		if n := m.node.Load(); n.alive() {
			_ = n.cmd.Process.Signal(syscall.SIGSTOP)
		}
	}
	for _, m := range machines {
		m.stop(syscall.SIGKILL)
		m.disk.killAll()
		t.must(m.disk.cutPower())
	}
	lost := true
	for _, m := range machines {
		lost = m.halt() && t.must(m.disk.mount()) && m.disk.lostWrites() && lost
	}
	t.sleep(outage)
	for _, m := range machines { // together, since one may wait for a majority before it answers
		m.examine()
		t.must(m.start())
	}
	return !slices.ContainsFunc(machines, func(m *machine) bool { return !m.ensureUp() }) && lost
}

// fillDisk may end the node. With space again, it must start with no other cure.
func (t *trial) fillDisk(r *rand.Rand) bool {
	m, full := t.victim(r, t.machines), false
	m.node.Load().sawFullDisk = true
	for until := now() + between(r, time.Second, 3*time.Second); now() < until && t.ctx.Err() == nil; t.sleep(pollInterval) {
		full = m.disk.fill() || full
	}
	t.must(m.disk.free())
	return m.ensureUp() && full
}

// crashInSnapshot keeps a voter away until the others have dropped the entries that it lacks.
func (t *trial) crashInSnapshot(r *rand.Rand) bool {
	const margin, limit = 20, 10 * time.Second
	m := pick(r, t.voters()...)
	point := filepath.Join(m.faultPoints(), pick(r, "restore.begin", "restore.filled", "restore.switched"))
	t.log.Print("  at ", point)
	m.stop(syscall.SIGKILL)
	m.examine()
	others, reached := without(t.voters(), m), uint64(0)
	_ = t.within(limit, func() error { // if they have not, the fault does not take effect
		nodes, err := t.nodes(false)
		for _, other := range others {
			if node := nodes[other.address()]; node.GetLeader() {
				if reached == 0 {
					reached = node.AppliedIndex
				}
				if other.snapshotIndex() > reached+margin {
					return nil
				}
			}
		}
		return errors.Join(err, errors.New("no snapshot yet"))
	})
	if !t.must(errors.Join(os.WriteFile(point, []byte("kill"), 0o600), m.start())) {
		return false
	}
	select {
	case <-m.node.Load().ended:
	case <-time.After(limit / 2):
	case <-t.ctx.Done():
	}
	hit := os.Remove(point) != nil && os.Remove(point+".hit") == nil
	if n := m.node.Load(); hit {
		<-n.ended
		n.told = syscall.SIGKILL
		if r.IntN(2) == 0 {
			t.cutPower(0, m)
		}
	}
	return m.ensureUp() && hit
}

// snapshotIndex reads the newest snapshot's index from its name, which is TERM-INDEX-TIME.
func (m *machine) snapshotIndex() (newest uint64) {
	entries, _ := os.ReadDir(m.disk.path("data", "snapshots"))
	for _, entry := range entries {
		if parts := strings.Split(entry.Name(), "-"); len(parts) == 3 {
			index, _ := strconv.ParseUint(parts[1], 10, 64)
			newest = max(newest, index)
		}
	}
	return newest
}

func (t *trial) changeMembership(r *rand.Rand) bool {
	m := t.victim(r, t.machines)
	return t.eventually(checkProgress, "draining "+m.name, func() error {
		_, err := call(t.ctx, t.admin.DrainNode, &reinsv1.DrainNodeRequest{NodeId: m.id})
		return err
	}) && m.replace()
}

func (t *trial) restartInTurn(r *rand.Rand) bool {
	for _, i := range r.Perm(len(t.machines)) {
		if m := t.machines[i]; !m.stop(syscall.SIGTERM) || !m.ensureUp() {
			return false
		}
	}
	return true
}
