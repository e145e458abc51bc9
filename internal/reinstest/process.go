package reinstest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/reins-dev/reins/internal/local"
)

// Process is a live process.
type Process struct {
	PID     int
	Command string
}

// Processes returns all that lives of what the node and its users caused: the node itself, verbs, Harnesses,
// sandboxes and agents. They are the test's descendants that name the node's folder, and those processes' own.
func (n *Node) Processes() []Process {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			var state string
			var parent int
			stat := procFile(pid, "stat")
			if _, err := fmt.Sscan(stat[strings.LastIndexByte(stat, ')')+1:], &state, &parent); err == nil {
				children[parent] = append(children[parent], pid)
			}
		}
	}
	var found []Process
	var walk func(parent int, ours bool)
	walk = func(parent int, ours bool) {
		for _, pid := range children[parent] {
			command := procFile(pid, "cmdline") // empty once the process has ended
			ours := ours || strings.Contains(command+procFile(pid, "environ"), n.dir+"/")
			if ours && command != "" {
				found = append(found, Process{pid, strings.ReplaceAll(command, "\x00", " ")})
			}
			walk(pid, ours)
		}
	}
	walk(os.Getpid(), false)
	return found
}

// procFile is empty for a process that has gone.
func procFile(pid int, name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(data)
}

// KillAll does what a power cut does to the node's machine, but for the page cache.
func (n *Node) KillAll() {
	n.t.Helper()
	poll(n.t, "the node's processes to die", time.Now().Add(Patience), func() bool {
		processes := n.Processes()
		for _, process := range processes {
			_ = syscall.Kill(process.PID, syscall.SIGKILL) // it may have ended meanwhile
		}
		return len(processes) == 0 && (n.exited == nil || Closed(n.exited)) && !local.Running(n.Data)
	})
}
