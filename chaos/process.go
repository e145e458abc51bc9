//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// process is one in the trial's own namespace, so the trial started it, directly or not.
type process struct {
	pid       int
	dir, line string
}

// processes lists the live ones, but for the trial itself and its shell.
func processes() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid <= os.Getpid() {
			continue
		}
		dir, err := os.Readlink(filepath.Join("/proc", entry.Name(), "cwd"))
		if line, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline")); err == nil {
			all = append(all, process{pid, dir, strings.ReplaceAll(string(line), "\x00", " ")})
		}
	}
	return all
}

func (p process) isHarness() bool { return strings.Contains(p.line, " harness run ") }

func (p process) kill() bool { return syscall.Kill(p.pid, syscall.SIGKILL) == nil }

// killAll kills everything that works on a disk. Sandboxes die with their Harness.
func (d disk) killAll() {
	for _, p := range processes() {
		if strings.HasPrefix(p.dir+"/", string(d)+"/") {
			p.kill()
		}
	}
}
