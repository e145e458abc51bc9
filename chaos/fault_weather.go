//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// spell is how long weather lasts. About half of the spells are long enough for an election.
func spell(r *rand.Rand) time.Duration { return between(r, time.Second, lease) }

func (t *trial) killHarness(r *rand.Rand) bool {
	return t.within(2*lease, func() error {
		found := slices.DeleteFunc(processes(), func(p process) bool { return !p.isHarness() })
		if len(found) == 0 || !pick(r, found...).kill() {
			return errors.New("no Harness runs")
		}
		return nil
	}) == nil
}

func (t *trial) pause(r *rand.Rand) bool {
	n := t.victim(r, t.machines).node.Load()
	if !n.alive() || n.cmd.Process.Signal(syscall.SIGSTOP) != nil {
		return false
	}
	t.sleep(max(spell(r), outage(r)))
	_ = n.cmd.Process.Signal(syscall.SIGCONT) // the other lane may have killed it since
	return true
}

func (m *machine) clockPath() string { return string(m.disk) + ".clock" }

func (m *machine) setClock(offset time.Duration) error {
	return overwrite(m.clockPath(), 0, binary.NativeEndian.AppendUint64(nil, uint64(offset/time.Second)))
}

// skewClock steps a wall clock, and later steps it back. The Date of the node's answers shows that it did.
func (t *trial) skewClock(r *rand.Rand) bool {
	m, offset := t.victim(r, t.machines), pick(r, 10*time.Second, 90*time.Second, 20*time.Minute)*pick[time.Duration](r, 1, -1)
	t.log.Print("  by ", offset)
	t.must(m.setClock(offset))
	t.sleep(spell(r))
	shown, err := m.health()
	return t.must(m.setClock(0)) && err == nil && (time.Until(shown)-offset).Abs() < 3*time.Second
}

// link matches the packets from some machines to others. The load comes from another address, and always gets through.
func link(from, to []*machine) string {
	set := func(machines []*machine) string {
		var ips []string
		for _, m := range machines {
			ips = append(ips, m.ip)
		}
		return "{ " + strings.Join(ips, ", ") + " }"
	}
	return "ip saddr " + set(from) + " ip daddr " + set(to)
}

func bothWays(some, others []*machine) []string {
	return []string{link(some, others), link(others, some)}
}

var countedPackets = regexp.MustCompile(`packets [1-9]`)

// drop discards the matching packets for the length of a call, and reports whether there were any.
func (t *trial) drop(meanwhile func(), matches ...string) bool {
	t.log.Print("  dropping ", matches)
	rules := strings.Join(matches, " counter drop; ") + " counter drop;"
	if !t.must(command("nft", "table ip chaos { chain input { type filter hook input priority 0; "+rules+" }; }")) {
		return false
	}
	meanwhile()
	listed, err := exec.Command("nft", "list table ip chaos").Output()
	return t.must(errors.Join(err, command("nft", "delete table ip chaos"))) && countedPackets.Match(listed)
}

func (t *trial) dropForASpell(r *rand.Rand, matches ...string) bool {
	return t.drop(func() { t.sleep(spell(r)) }, matches...)
}

// partitionFully cuts off one machine, or a voter together with a worker.
func (t *trial) partitionFully(r *rand.Rand) bool {
	side := []*machine{t.victim(r, t.machines)}
	if side[0].voter && r.IntN(2) == 0 {
		side = append(side, pick(r, t.machines[voterCount:]...))
	}
	return t.dropForASpell(r, bothWays(side, without(t.machines, side...))...)
}

func (t *trial) partitionOneWay(r *rand.Rand) bool {
	m := t.victim(r, t.machines)
	return t.dropForASpell(r, pick(r, bothWays([]*machine{m}, without(t.machines, m))...))
}

// partitionPartly cuts one link, whose ends both still reach everyone else.
func (t *trial) partitionPartly(r *rand.Rand) bool {
	m := t.victim(r, t.voters())
	return t.dropForASpell(r, bothWays([]*machine{m}, []*machine{pick(r, without(t.machines, m)...)})...)
}

func (t *trial) losePackets(r *rand.Rand) bool {
	return t.dropForASpell(r, fmt.Sprintf("%s numgen random mod 100 < %d", link(t.machines, t.machines), pick(r, 5, 15, 30)))
}

// outlastLease cuts off a machine whose agent has long to go, until the cluster has given that run up.
func (t *trial) outlastLease(r *rand.Rand) bool {
	const ticks, limit = 80, 3 * lease
	id := t.load.submit(r, ticks, false)
	if id == "" {
		return false
	}
	defer t.load.cancel(r, id)
	var run *reinsv1.Run
	var host []*machine
	if t.within(limit, func() error {
		if run = t.load.read(r, id).LastRun(); run.GetState() != reinsv1.Run_RUNNING || !t.agents.started(run.Id) {
			return errors.New("no agent runs")
		}
		nodes, err := t.nodes(false)
		host = slices.DeleteFunc(slices.Clone(t.machines), func(m *machine) bool { return nodes[m.address()].GetId() != run.Node })
		return err
	}) != nil || len(host) == 0 {
		return false
	}
	began := now()
	return t.drop(func() {
		_ = t.within(limit, func() error { // the other lane may keep the rest from a majority for that long
			if last := t.load.read(r, id).LastRun(); last.GetId() == run.Id || !t.agents.started(last.GetId()) {
				return errors.New("no later agent runs")
			}
			return nil
		})
		t.sleep(max(3*agentTick, lease+agentTick-(now()-began)))
	}, bothWays(host, without(t.machines, host...))...)
}
