package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) taskWaitCommand() *cobra.Command {
	return &cobra.Command{
		Use: "wait TASK", Short: "Wait until a task needs a person or has ended",
		Long: `Wait until a task needs a person or has ended.

The exit status is 0 if the task is then held, waiting for a person's review or answer,
or delivered, and 1 otherwise.`,
		Args: namedArgs, ValidArgsFunction: a.completeTasks(),
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
			task, _, err := node.lookUp(ctx, args[0])
			if err != nil {
				return err
			}
			return a.settle(ctx, &follower{node: node, task: task, stay: true, quiet: true})
		}),
	}
}
