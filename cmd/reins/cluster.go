package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/reins-dev/reins/cmd/reins/internal/view"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
)

const maxInvitationLifetime = 7 * 24 * time.Hour

func (a *app) clusterCommand() *cobra.Command {
	return group("cluster", "Look at the cluster, and add or remove nodes",
		a.clusterStatusCommand(), a.clusterInviteCommand(), a.clusterDrainCommand(), a.clusterRemoveCommand(), a.clusterRecoverCommand())
}

func (a *app) clusterInviteCommand() *cobra.Command {
	request := new(reinsv1.InviteNodeRequest)
	command := &cobra.Command{
		Use: "invite", Short: "Print an invitation for one new node",
		Long: "Print the string that `reins serve --join` takes. It admits one node, and a voter's gives\n" +
			"that node the cluster's root key, so keep it as you would a password.",
		Args: namedArgs,
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, _ []string) error {
			invitation, err := call(ctx, node.InviteNode, request)
			if err != nil {
				return err
			}
			role := "voter"
			if request.Worker {
				role = "worker"
			}
			a.notice.Say("This admits one %s, until %s. Give it to `reins serve` there, as --join or REINS_JOIN.",
				role, invitation.ExpiresAt.AsTime().Local().Format(time.DateTime+" MST"))
			return a.print(invitation, func() { a.out.Say("%s", invitation.Token) })
		}),
	}
	command.Flags().BoolVar(&request.Worker, "worker", false, "invite a worker, which holds no state and only runs agents, instead of a voter")
	command.Flags().Var(parsed[*durationpb.Duration]{&request.Lifetime, "TIME", parseLifetime}, "expires", "how long it lasts, up to 168h (default 1h)")
	return command
}

func parseLifetime(value string) (*durationpb.Duration, error) {
	seconds, err := parseSeconds(value)
	lifetime := time.Duration(seconds) * time.Second
	if lifetime > maxInvitationLifetime {
		err = problem.Invalid.Errorf("an invitation lasts at most %s", view.Duration(maxInvitationLifetime))
	}
	return durationpb.New(lifetime), err
}

func (a *app) clusterRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NODE", Short: "Take a node out of the cluster for good",
		Long: `Take a node out of the cluster for good. Drain it first, so that no run is interrupted.
For a voter, this waits until the other voters hold all evidence and changes.`,
		Args: namedArgs, ValidArgsFunction: a.completeNodes(),
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
			if _, err := call(ctx, node.RemoveNode, &reinsv1.RemoveNodeRequest{NodeId: args[0]}); err != nil {
				return err
			}
			return a.print(object{"id": args[0], "removed": true}, func() {
				a.out.Done("Removed node %s. To come back, its machine needs a new data folder and a new invitation", args[0])
			})
		}),
	}
}
