//go:build linux

package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// Faults run in two lanes at once. The machine lane stops and starts nodes. The weather lane never does.
const (
	machineLane = iota
	weatherLane
	laneCount
)

// kind is a kind of fault. Its inject heals it too, and reports whether it really took effect.
type kind struct {
	lane   int
	inject func(*trial, *rand.Rand) bool
}

var kinds = map[string]kind{
	"kill_node":         {machineLane, (*trial).killNode},
	"kill_machine":      {machineLane, (*trial).killMachine},
	"power_cut":         {machineLane, (*trial).cutPowerOfOne},
	"power_cut_all":     {machineLane, (*trial).cutPowerOfVoters},
	"disk_full":         {machineLane, (*trial).fillDisk},
	"damaged_files":     {machineLane, (*trial).damageFiles},
	"snapshot_crash":    {machineLane, (*trial).crashInSnapshot},
	"membership":        {machineLane, (*trial).changeMembership},
	"rolling_restart":   {machineLane, (*trial).restartInTurn},
	"kill_harness":      {weatherLane, (*trial).killHarness},
	"pause":             {weatherLane, (*trial).pause},
	"partition_full":    {weatherLane, (*trial).partitionFully},
	"partition_one_way": {weatherLane, (*trial).partitionOneWay},
	"partition_partial": {weatherLane, (*trial).partitionPartly},
	"outlast_lease":     {weatherLane, (*trial).outlastLease},
	"packet_loss":       {weatherLane, (*trial).losePackets},
	"clock_skew":        {weatherLane, (*trial).skewClock},
}

func kindNames(list string) ([]string, error) {
	all := slices.Sorted(maps.Keys(kinds))
	if list == "" {
		return all, nil
	}
	names := slices.Compact(slices.Sorted(strings.SplitSeq(list, ",")))
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("there is no kind of fault %q: choose from %s", name, strings.Join(all, ", "))
		}
	}
	return names, nil
}

// spareRounds are for the faults that found nothing to act on.
const spareRounds = 5

type span struct{ from, to time.Duration }

// injectAll deals every kind once in each round, until each has taken effect as often as the plan asks.
func (t *trial) injectAll() {
	var spans []span
	due := func() []string {
		return slices.DeleteFunc(slices.Clone(t.Kinds), func(name string) bool { return t.report.Kinds[name] >= t.Quota })
	}
	for round := 0; round < 2*t.Quota+spareRounds && len(due()) > 0 && !t.stuck(); round++ {
		deck := due()
		t.random(round).Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		var lanes sync.WaitGroup
		for lane := range laneCount {
			lanes.Go(func() {
				for _, name := range deck {
					if kinds[name].lane != lane || t.stuck() {
						continue
					}
					// Each fault has a stream of its own, so that what one draws cannot shift the others.
					if lasted, ok := t.inject(name, t.random((round+1)<<16|slices.Index(t.Kinds, name))); ok {
						t.mu.Lock()
						t.report.Faults++
						t.report.Kinds[name]++
						spans = append(spans, lasted)
						t.mu.Unlock()
					}
				}
			})
		}
		lanes.Wait()
		fmt.Fprintf(os.Stderr, "cluster %d: %d of %d faults\n", t.Number, t.report.Faults, t.Quota*len(t.Kinds))
	}
	if short := due(); len(short) > 0 && !t.stuck() {
		t.violate(checkSuite, "these took effect too seldom: %v", short)
	}
	for _, one := range spans {
		if slices.ContainsFunc(spans, func(other span) bool { return other.from < one.from && one.from < other.to }) {
			t.report.Overlaps++
		}
	}
}

func (t *trial) inject(name string, r *rand.Rand) (span, bool) {
	if kinds[name].lane == weatherLane {
		t.sleep(between(r, time.Second, 3*time.Second))
	} else if t.sleep(between(r, 0, time.Second)); !t.allUp() {
		return span{}, false
	}
	t.log.Print("begin ", name)
	from := now()
	effective := kinds[name].inject(t, r)
	t.log.Printf("end %s after %.1fs, effective: %t", name, (now() - from).Seconds(), effective)
	return span{from, now()}, effective
}

func (t *trial) allUp() bool {
	return !slices.ContainsFunc(t.machines, func(m *machine) bool { return !m.node.Load().alive() && !m.ensureUp() })
}

// stuck reports whether further faults would prove nothing.
func (t *trial) stuck() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ctx.Err() != nil || t.report.Failed[checkProgress]+t.report.Failed[checkSuite] > 0
}

// victim draws a machine. One time in three it is the leader, if one is known.
func (t *trial) victim(r *rand.Rand, from []*machine) *machine {
	chosen := pick(r, from...)
	if r.IntN(3) == 0 {
		nodes, _ := t.nodes(false)
		if i := slices.IndexFunc(from, func(m *machine) bool { return nodes[m.address()].GetLeader() }); i >= 0 {
			chosen = from[i]
		}
	}
	t.log.Print("  victim ", chosen)
	return chosen
}

func (t *trial) voters() []*machine { return t.machines[:voterCount] }

func without(all []*machine, some ...*machine) []*machine {
	return slices.DeleteFunc(slices.Clone(all), func(m *machine) bool { return slices.Contains(some, m) })
}
