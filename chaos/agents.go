//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

const agentTick = 250 * time.Millisecond

// agentScript works for as many ticks as its task says, and tells the suite of each through a pipe that the operator's
// settings mount. It finds its run's ID in the path of its workspace. It fails in about one run of eight.
const agentScript = `read -r ticks _
run=$(grep -o -m1 't-[0-9a-z]\{13\}-[0-9]*' /proc/self/mountinfo) || exit 2
read -r life </proc/sys/kernel/random/uuid
echo "made by $run." >work.txt
while [ "$ticks" -gt 0 ]; do
  read -r up _ </proc/uptime
  echo "$run $life $up" >%q
  echo "$ticks to go"
  sleep %g
  ticks=$((ticks - 1))
done
case $life in [01]*) exit 1 ;; esac
`

// agents knows when each agent was alive, from the agents themselves and not from Reins.
type agents struct {
	t   *trial
	dir string

	mu sync.Mutex
	// lives holds each task's agents.
	lives map[string][]*life
}

type life struct {
	run, id     string
	first, last time.Duration
	blamed      bool
}

func watchAgents(t *trial) (*agents, error) {
	a := &agents{t: t, dir: t.path("disks", "agents"), lives: map[string][]*life{}}
	if err := errors.Join(os.Mkdir(a.dir, 0o755), syscall.Mkfifo(a.pipe(), 0o666)); err != nil {
		return nil, err
	}
	pipe, err := os.OpenFile(a.pipe(), os.O_RDWR, 0) // as a writer too, so that it never reads an end
	if err != nil {
		return nil, err
	}
	go func() {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			var run, id string
			var seconds float64
			if _, err := fmt.Sscan(lines.Text(), &run, &id, &seconds); t.must(err) {
				a.saw(run, id, time.Duration(seconds*float64(time.Second)))
			}
		}
	}()
	return a, nil
}

func (a *agents) pipe() string { return filepath.Join(a.dir, "ticks") }

func (a *agents) script() string { return fmt.Sprintf(agentScript, a.pipe(), agentTick.Seconds()) }

func (a *agents) saw(run, id string, at time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	task, own := reinsv1.TaskID(run), &life{run: run, id: id, first: at}
	var others []*life
	for _, known := range a.lives[task] {
		if known.id == id {
			own = known
		} else {
			others = append(others, known)
		}
	}
	own.last, a.lives[task] = at, append(others, own)
	for _, other := range others {
		switch {
		case own.blamed:
		case other.run == run:
			own.blamed = true
			a.t.violate(checkAgents, "the agent of run %s started twice", run)
		case other.first < own.last && own.first < other.last:
			own.blamed = true
			a.t.violate(checkAgents, "the agents of runs %s and %s were alive at once", other.run, run)
		}
	}
}

func (a *agents) started(run string) bool { return a.lastSeen()[run] != 0 }

func (a *agents) lastSeen() map[string]time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen := map[string]time.Duration{}
	for _, lives := range a.lives {
		for _, one := range lives {
			seen[one.run] = max(seen[one.run], one.last)
		}
	}
	return seen
}
