package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/cmd/reins/internal/view"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
)

const drainPoll = 250 * time.Millisecond

func (a *app) clusterDrainCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "drain NODE", Short: "Give a node no new run, and wait for its runs to end",
		Long: "Give a node no new run, and wait until its live runs have ended. After Ctrl-C it goes on draining.",
		Args: namedArgs, ValidArgsFunction: a.completeNodes(),
	}
	undo := command.Flags().Bool("undo", false, "give the node runs again")
	detach := command.Flags().BoolP("detach", "d", false, "return without waiting for its runs")
	command.RunE = a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
		id := args[0]
		if _, err := call(ctx, node.DrainNode, &reinsv1.DrainNodeRequest{NodeId: id, Undo: *undo}); err != nil {
			return err
		}
		member, err := node.member(ctx, id)
		for told := uint32(0); err == nil && !*undo && !*detach && member.Runs > 0; member, err = node.member(ctx, id) {
			if !member.Draining {
				return problem.Conflict.Errorf("someone undid the drain of node %s, and it takes runs again", id)
			}
			if member.Runs != told {
				told = member.Runs
				a.notice.Say("Waiting for %s on node %s.", view.Count(told, "run"), id)
			}
			if err := sleep(ctx, drainPoll); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
		return a.print(member, func() {
			if *undo {
				a.out.Done("Node %s takes runs again", id)
			} else {
				a.out.Done("Node %s takes no new run, and has %s", id, view.Count(member.Runs, "live run"))
			}
		})
	})
	return command
}

func (c *connection) member(ctx context.Context, id string) (*reinsv1.Node, error) {
	cluster, err := call(ctx, c.GetCluster, &reinsv1.GetClusterRequest{})
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(cluster.Nodes, func(node *reinsv1.Node) bool { return node.Id == id })
	if index < 0 {
		return nil, problem.NotFound.Errorf("node %s is not in the cluster: `reins cluster status` lists those that are", id)
	}
	return cluster.Nodes[index], nil
}
