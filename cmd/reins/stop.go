package main

import (
	"context"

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
To stop an agent, cancel its task first.`,
		Args: namedArgs, RunE: a.verb(a.stop),
	}
}

func (a *app) stop(ctx context.Context, _ []string) error {
	dir, _ := local.DataDir(a.getenv) // connect reports this error, where it matters
	node, err := a.connect(ctx, client.WithPatience(0))
	if problem.KindOf(err) == problem.Unavailable && !local.Running(dir) {
		return problem.Unavailable.Errorf("no node is running in %s, so there is none to stop. If yours has another folder, set REINS_DATA", dir)
	}
	if err != nil {
		return err
	}
	defer node.Close()
	status, err := call(ctx, node.GetStatus, &reinsv1.GetStatusRequest{})
	if err != nil {
		return err
	}
	before, _ := local.Serving(dir)
	// A node that stops promptly may not get its answer out.
	if _, err := call(ctx, node.StopNode, &reinsv1.StopNodeRequest{}); err != nil && problem.KindOf(err) != problem.Unavailable {
		return err
	}
	err = await(ctx, "stop", func() bool {
		if before.Address == node.address {
			now, serving := local.Serving(dir)
			return !local.Running(dir) || serving && now.PID != before.PID
		}
		_, err := call(ctx, node.GetStatus, &reinsv1.GetStatusRequest{})
		return problem.KindOf(err) == problem.Unavailable
	})
	if err != nil {
		return err
	}
	live := status.Tasks[reinsv1.Task_EXECUTING.String()]
	if live > 0 {
		a.notice.Warn("The node leaves " + view.Count(live, "live agent") + ". Live agents go on within their budgets, " +
			"and the node finds them again when it next starts (`reins serve`).")
	}
	return a.print(object{"stopped": true, "node": status.Node, "live_runs": live}, func() { a.out.Done("Stopped the node at %s", node.address) })
}
