// Package sandbox runs commands in bubblewrap, with their own user, PID and network namespaces.
// A command sees what its Box lists and the system's programs, and no process of it outlives Run.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/reins-dev/reins/internal/text"
)

// The places that are the same in every sandbox.
const (
	Workspace = "/workspace"
	Home      = "/home/agent"
	User      = "agent"
	// Executable is the reins binary.
	Executable = "/run/reins/bin/reins"
)

const (
	// stopGrace is how long a command has between SIGTERM and SIGKILL.
	stopGrace = time.Second
	// maxComplaintBytes bounds what is kept of bubblewrap's own error output.
	maxComplaintBytes = 1024
)

// Box is a sandbox's file system and its ways out. Commands that run in one Box share its files, but no process.
type Box struct {
	// Bwrap is the path of bubblewrap.
	Bwrap string
	// Executable is the reins binary, whose `harness init` must call Init.
	Executable string
	// Dir is a folder of this Box's own, for its home, its /tmp and its Files.
	Dir string
	// Mounts are laid in order of depth, over the system's programs.
	Mounts []Mount
	// Files maps paths to their content. Those under Home are writable, the others read-only.
	Files map[string][]byte
	// Hidden lists host folders that must not show through a Shared mount.
	Hidden []string
	Relays []Relay
}

// Mount shows a host path inside the sandbox.
type Mount struct {
	Source, Target string
	Mode           Mode
}

// Mode says how a Mount is shown.
type Mode int

const (
	// Shared is read-only, leaves out the Box's hidden folders, and is skipped if its source is missing.
	Shared Mode = iota
	// ReadOnly is shown even if it lies in a hidden folder.
	ReadOnly
	// Writable writes through to the host.
	Writable
	// Throwaway keeps writes in the Box's Dir. See CanOverlay.
	Throwaway
)

// Relay makes a unix socket of the host answer on a loopback port inside.
type Relay struct {
	Port   int
	Socket string
}

// Command is one program to run, in /workspace if the Box has one.
type Command struct {
	Argv []string
	// Env is the whole environment. Of two pairs with one name, the later counts.
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// order is what Init is told. It travels by pipe, so that no token shows in a process list and no variable
// of the project's steers Init itself.
type order struct {
	Argv, Env []string
	Ports     []int
}

// Run returns the command's exit status, once every process in the sandbox has ended. When ctx ends they get SIGTERM,
// then SIGKILL, and the error is ctx's cause. Any other error means that the sandbox could not be made.
func (b *Box) Run(ctx context.Context, command Command) (int, error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	args, err := b.arguments()
	if err != nil {
		return -1, err
	}
	var pipes pipeSet
	defer pipes.close()
	orderIn, orderOut := pipes.open()
	readyIn, readyOut := pipes.open()
	stderrIn, stderrOut := pipes.open()
	if pipes.err != nil {
		return -1, pipes.err
	}

	// The command's standard error has its own pipe, which leaves bubblewrap's for its own complaints.
	complaint := &headBuffer{}
	cmd := exec.CommandContext(ctx, b.Bwrap, append(args, "--", Executable, "harness", "init")...)
	cmd.Env = []string{}
	cmd.Stdin, cmd.Stderr = command.Stdin, complaint
	cmd.ExtraFiles = []*os.File{orderIn, readyOut, stderrOut}
	cmd.Cancel = orderOut.Close
	cmd.WaitDelay = 3 * stopGrace
	cmd.Stdout = command.Stdout
	if command.Stdout == command.Stderr {
		cmd.Stdout = stderrOut // one pipe keeps the two in order
	}

	// The kernel's parent-death signal, which --die-with-parent uses, follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return -1, errors.Join(context.Cause(ctx), err)
	}
	for _, childEnd := range cmd.ExtraFiles {
		_ = childEnd.Close()
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		if command.Stderr != nil {
			_, _ = io.Copy(command.Stderr, stderrIn)
		}
		_, _ = io.Copy(io.Discard, stderrIn)
	}()
	told := order{Argv: command.Argv, Env: command.Env}
	for _, relay := range b.Relays {
		told.Ports = append(told.Ports, relay.Port)
	}
	_ = json.NewEncoder(orderOut).Encode(told) // a failure shows as a sandbox that never got ready
	err = cmd.Wait()
	<-copied

	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	if ready, _ := readyIn.Read(make([]byte, 1)); ready == 0 {
		return -1, fmt.Errorf("the sandbox did not start: %s (%w)", text.Line(string(complaint.data)), err)
	}
	return cmd.ProcessState.ExitCode(), nil
}

// pipeSet opens pipes, and keeps the first failure.
type pipeSet struct {
	files []*os.File
	err   error
}

func (p *pipeSet) open() (in, out *os.File) {
	if p.err == nil {
		in, out, p.err = os.Pipe()
		p.files = append(p.files, in, out)
	}
	return in, out
}

func (p *pipeSet) close() {
	for _, file := range p.files {
		_ = file.Close()
	}
}

type headBuffer struct{ data []byte }

func (h *headBuffer) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), maxComplaintBytes-len(h.data))]...)
	return len(p), nil
}
