//go:build linux

package main

// The checks, as a violation names them.
const (
	checkLinearizable = "linearizable"
	checkDurability   = "durability"
	checkEvents       = "events"
	checkDelivery     = "delivery"
	checkCurrentRun   = "current_run"
	checkAgents       = "agents"
	checkEvidence     = "evidence"
	checkProgress     = "progress"
	checkReplicas     = "replicas"
	checkLeftovers    = "leftovers"
	checkExit         = "exit"
	// checkSuite fails when the suite could not do its own part, and so proved less than it should.
	checkSuite = "suite"
)

// report is the last line of output.
type report struct {
	Faults     int            `json:"faults"`
	Violations int            `json:"violations"`
	Seed       uint64         `json:"seed"`
	Clusters   int            `json:"clusters"`
	Seconds    int            `json:"seconds"`
	Kinds      map[string]int `json:"kinds"`
	// Overlaps counts the faults that began while another was under way.
	Overlaps   int `json:"overlaps"`
	Tasks      int `json:"tasks"`
	Runs       int `json:"runs"`
	Pushes     int `json:"pushes"`
	Events     int `json:"events"`
	Operations int `json:"operations"`
	// Unknown counts the commands whose caller never learned their outcome.
	Unknown int            `json:"unknown"`
	Failed  map[string]int `json:"failed_checks,omitempty"`
	Plant   string         `json:"plant,omitempty"`
	Caught  bool           `json:"caught,omitempty"`
	Kept    string         `json:"kept,omitempty"`
}

func (r *report) add(other report) {
	r.Faults += other.Faults
	r.Violations += other.Violations
	r.Overlaps += other.Overlaps
	r.Tasks += other.Tasks
	r.Runs += other.Runs
	r.Pushes += other.Pushes
	r.Events += other.Events
	r.Operations += other.Operations
	r.Unknown += other.Unknown
	r.Kinds, r.Failed = sum(r.Kinds, other.Kinds), sum(r.Failed, other.Failed)
}

func sum(counts ...map[string]int) map[string]int {
	total := map[string]int{}
	for _, some := range counts {
		for name, count := range some {
			total[name] += count
		}
	}
	return total
}
