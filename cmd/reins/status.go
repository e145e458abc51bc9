package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the node, and how many tasks are in each state", Args: namedArgs,
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, _ []string) error {
			status, err := call(ctx, node.GetStatus, &reinsv1.GetStatusRequest{})
			if err != nil {
				return err
			}
			return a.print(message{of: status, extra: object{"address": node.address}}, func() { a.out.Status(node.address, status) })
		}),
	}
}
