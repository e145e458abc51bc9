package reinstest

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Command is a program that a user has started.
type Command struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// Result is how a command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// output can be read while it is written.
type output struct {
	mu      sync.Mutex
	written bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written.String()
}

// start runs the command. drain, if it is set, must return before the command counts as ended.
func (c *Command) start(drain func()) {
	c.t.Helper()
	require.NoError(c.t, c.cmd.Start())
	go func() {
		defer close(c.exited)
		if drain != nil {
			drain()
		}
		_ = c.cmd.Wait() // Wait reports the status
	}()
}

// Output returns what the command has printed so far, on either stream.
func (c *Command) Output() string { return c.stdout.String() + c.stderr.String() }

// AwaitOutput returns once the command has printed this text.
func (c *Command) AwaitOutput(text string) {
	c.t.Helper()
	Await(c.t, "the output "+text, func() bool {
		ended := Closed(c.exited)
		printed := c.Output()
		found := strings.Contains(printed, text)
		require.True(c.t, found || !ended, "%s ended without printing %q:\n%s", c.cmd, text, printed)
		return found
	})
}

// Interrupt is Ctrl-C, which goes to the command and to every child that stayed in its process group.
func (c *Command) Interrupt() {
	c.t.Helper()
	require.NoError(c.t, syscall.Kill(-c.cmd.Process.Pid, syscall.SIGINT))
}

// Wait returns once the command has ended.
func (c *Command) Wait() Result {
	c.t.Helper()
	Await(c.t, c.cmd.String()+" to end", func() bool { return Closed(c.exited) })
	return Result{c.cmd.ProcessState.ExitCode(), c.stdout.String(), c.stderr.String()}
}

// Exits is Wait, and requires an exit status.
func (c *Command) Exits(status int) Result {
	c.t.Helper()
	result := c.Wait()
	require.Equal(c.t, status, result.Status, "the exit status of %s\n%s%s", c.cmd, result.Stdout, result.Stderr)
	return result
}
