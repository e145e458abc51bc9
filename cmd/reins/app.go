package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/cmd/reins/internal/view"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/wire/client"
)

// The exit statuses.
const (
	exitFailed      exit = 1
	exitUsage       exit = 2
	exitUnreachable exit = 3
	exitInterrupted exit = 130
)

// exit is an error that has been reported already, and only sets the exit status.
type exit int

func (exit) Error() string { return "reported already" }

// app is what the verbs share: the process's streams and environment.
type app struct {
	stdin   io.Reader
	environ []string
	// out takes a verb's result, and notice whatever else a person should be told.
	out, notice *view.View
	json        bool
	// started is set once Cobra has accepted the command line, and printed once the JSON document is out.
	started, printed bool
}

func newApp(stdin io.Reader, stdout, stderr io.Writer, environ []string) *app {
	a := &app{stdin: stdin, environ: environ}
	a.out, a.notice = view.New(stdout, a.getenv), view.New(stderr, a.getenv)
	return a
}

func (a *app) getenv(name string) string {
	for _, pair := range slices.Backward(a.environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

type runE = func(*cobra.Command, []string) error

// verb runs a verb under a context that the first SIGINT or SIGTERM ends. A second one ends the process.
func (a *app) verb(run func(ctx context.Context, args []string) error) runE {
	return func(command *cobra.Command, args []string) error {
		a.started = true
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		return run(ctx, args)
	}
}

// nodeVerb is verb for one that needs a running node.
func (a *app) nodeVerb(run func(ctx context.Context, node *connection, args []string) error) runE {
	return a.verb(func(ctx context.Context, args []string) error {
		node, err := a.connect(ctx)
		if err != nil {
			return err
		}
		defer node.Close()
		return run(ctx, node, args)
	})
}

type failure struct {
	kind   string
	status exit
}

var failures = map[problem.Kind]failure{
	problem.Internal:        {"internal", exitFailed},
	problem.Conflict:        {"conflict", exitFailed},
	problem.Invalid:         {"invalid", exitUsage},
	problem.NotFound:        {"not_found", exitUsage},
	problem.Unauthenticated: {"unauthenticated", exitUsage},
	problem.Denied:          {"denied", exitUsage},
	problem.Busy:            {"busy", exitUnreachable},
	problem.Unavailable:     {"unavailable", exitUnreachable},
}

// finish reports how a verb ended, and returns the exit status.
func (a *app) finish(err error) int {
	if status, reported := errors.AsType[exit](err); reported || err == nil {
		return int(status)
	}
	err = client.Problem(err)
	failed := failures[problem.KindOf(err)]
	if errors.Is(err, context.Canceled) {
		err, failed = errors.New("interrupted"), failure{"interrupted", exitInterrupted}
	}
	a.notice.Error(err)
	if a.json && !a.printed {
		_ = a.print(object{"error": err.Error(), "kind": failed.kind}, nil) // it has been reported on stderr
	}
	return int(failed.status)
}
