package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/cmd/reins/internal/view"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
)

const (
	// verifyPatience is how long --verify looks for a moment at which the voters have applied the same entries.
	verifyPatience = time.Minute
	// Each look reads every voter's whole state, so the pause between two grows.
	firstVerifyPause = 50 * time.Millisecond
	maxVerifyPause   = 2 * time.Second
)

func (a *app) clusterStatusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "List the cluster's nodes", Args: namedArgs}
	verify := command.Flags().Bool("verify", false, "compare the voters' whole states, and exit with 1 if they differ")
	command.RunE = a.nodeVerb(func(ctx context.Context, node *connection, _ []string) error {
		deadline := time.Now().Add(verifyPatience)
		for pause := firstVerifyPause; ; pause = min(2*pause, maxVerifyPause) {
			cluster, err := call(ctx, node.GetCluster, &reinsv1.GetClusterRequest{StateDigests: *verify})
			if err != nil {
				return err
			}
			if !*verify {
				return a.print(cluster, func() { a.out.Cluster(cluster) })
			}
			verdict := compareVoters(cluster.Nodes)
			if problem.KindOf(verdict) != problem.Busy || time.Now().After(deadline) {
				if err := a.print(cluster, func() { a.out.Cluster(cluster) }); err != nil {
					return err
				}
				if verdict == nil {
					a.notice.Done("Every voter holds the same state")
				}
				return verdict
			}
			if err := sleep(ctx, pause); err != nil {
				return err
			}
		}
	})
	return command
}

// compareVoters returns nil if every voter has one digest at one index, and problem.Busy if another look may tell.
func compareVoters(nodes []*reinsv1.Node) error {
	atIndex := map[uint64]*reinsv1.Node{}
	var unreachable []string
	pending := false
	for _, node := range nodes {
		switch other := atIndex[node.AppliedIndex]; {
		case node.Role != "voter":
		case node.StateDigest == "" && node.State == "unreachable":
			unreachable = append(unreachable, node.Id)
		case node.StateDigest == "":
			pending = true
		case other != nil && other.StateDigest != node.StateDigest:
			return problem.Conflict.Errorf("voters %s and %s hold different states at entry %d: remove the one that differs from the rest, "+
				"keep its data folder for a bug report, and join a new voter", other.Id, node.Id, node.AppliedIndex)
		default:
			atIndex[node.AppliedIndex] = node
		}
	}
	switch {
	case pending || len(atIndex) != 1:
		return problem.Busy.Errorf("the voters did not all report one entry within %s, so their states were not compared: "+
			"try again when the cluster is quieter", view.Duration(verifyPatience))
	case len(unreachable) > 0:
		return problem.Unavailable.Errorf("the state of %s could not be read, and the other voters agree: bring back or remove what is unreachable",
			strings.Join(unreachable, " and "))
	}
	return nil
}
