package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/cmd/reins/internal/view"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/local"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/wire/client"
)

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the node",
		Long: `Stop the local node, or the one that REINS_ADDR names, and wait until it has stopped.

Live agents go on, within their budgets, and the node finds them again when it next starts.
In a cluster of several nodes they stop when their leases lapse: drain the node first.
To stop an agent, cancel its task first.`,
		Args: namedArgs, RunE: a.verb(a.stop),
	}
}

func (a *app) stop(ctx context.Context, _ []string) error {
	dir, _ := local.DataDir(a.getenv) // connect reports this error, where it matters
	if strings.Contains(a.getenv("REINS_ADDR"), ",") {
		return problem.Invalid.Errorf("REINS_ADDR names several nodes: set it to the one to stop, or unset it to stop the local one")
	}
	if !a.remote() && dir != "" {
		if record, serving, err := awaitServing(ctx, dir); err != nil {
			return err
		} else if serving && isWorker(dir, record) {
			return a.stopWorker(ctx, dir, record)
		}
	}
	node, err := a.connect(ctx, client.WithPatience(0))
	if problem.KindOf(err) == problem.Unavailable && !local.Running(dir) {
		return problem.Unavailable.Errorf("no node is running in %s, so there is none to stop. If yours has another folder, set REINS_DATA", dir)
	}
	if err != nil {
		return err
	}
	defer node.Close()
	// A voter that has no leader gives no status, and can still be stopped.
	status, err := call(ctx, node.GetStatus, &reinsv1.GetStatusRequest{})
	if err != nil && problem.KindOf(err) != problem.Unavailable {
		return err
	}
	before, _ := local.Serving(dir)
	// A node that stops promptly may not get its answer out.
	if _, err := call(ctx, node.StopNode, &reinsv1.StopNodeRequest{}); err != nil && (status == nil || problem.KindOf(err) != problem.Unavailable) {
		return err
	}
	err = await(ctx, "stop", func() bool {
		if before.Address == node.address {
			return stopped(dir, before)
		}
		_, err := node.GetStatus(ctx, connect.NewRequest(&reinsv1.GetStatusRequest{}))
		return connect.CodeOf(err) == connect.CodeUnavailable && !connect.IsWireError(err)
	})
	if err != nil {
		return err
	}
	live := status.GetTasks()[reinsv1.Task_EXECUTING.String()]
	if live > 0 {
		a.notice.Warn("The node leaves " + view.Count(live, "live agent") + ". Live agents go on within their budgets, " +
			"and the node finds them again when it next starts (`reins serve`).")
	}
	return a.print(object{"stopped": true, "node": status.GetNode(), "live_runs": live}, func() { a.out.Done("Stopped the node at %s", node.address) })
}

// stopped reports whether the node of this record has let go of the folder.
func stopped(dir string, before local.Record) bool {
	now, serving := local.Serving(dir)
	return !local.Running(dir) || serving && now.PID != before.PID
}

// stopWorker signals a worker, which has no API to ask. The record was read under the worker's lock.
func (a *app) stopWorker(ctx context.Context, dir string, record local.Record) error {
	if !mayHold(record.PID, dir) {
		return problem.Conflict.Errorf("process %d here is not the worker of %s: if that runs in a container, stop it from there", record.PID, dir)
	}
	if err := syscall.Kill(record.PID, syscall.SIGTERM); err != nil {
		return problem.Denied.Errorf("cannot stop the worker, process %d: %w. Run this as the user who started it", record.PID, err)
	}
	if err := await(ctx, "stop", func() bool { return stopped(dir, record) }); err != nil {
		return err
	}
	return a.print(object{"stopped": true, "pid": record.PID}, func() {
		a.out.Done("Stopped the worker in %s. Any live agents go on until their leases lapse, unless it starts again by then", dir)
	})
}

// mayHold is false for a process that is seen to have no file of the folder open. A PID that was recorded in
// a container names another process outside it.
func mayHold(pid int, dir string) bool {
	open := filepath.Join("/proc", strconv.Itoa(pid), "fd")
	descriptors, err := os.ReadDir(open)
	if errors.Is(err, fs.ErrPermission) {
		return true // the kernel refuses the signal, if the process is another user's
	}
	folder, _ := os.Stat(dir)
	return slices.ContainsFunc(descriptors, func(descriptor fs.DirEntry) bool {
		path, _ := os.Readlink(filepath.Join(open, descriptor.Name()))
		parent, _ := os.Stat(filepath.Dir(path))
		return filepath.IsAbs(path) && os.SameFile(folder, parent)
	})
}
