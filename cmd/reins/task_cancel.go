package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) taskCancelCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "cancel TASK", Short: "End a task, and stop its agent", Args: namedArgs,
		ValidArgsFunction: a.completeTasks(reinsv1.Task_PENDING, reinsv1.Task_READY, reinsv1.Task_CLAIMED, reinsv1.Task_EXECUTING,
			reinsv1.Task_WAITING_HUMAN, reinsv1.Task_WAITING_TOOL, reinsv1.Task_BLOCKED),
	}
	detach := command.Flags().BoolP("detach", "d", false, "do not wait until the agent has stopped")
	command.RunE = a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
		response, err := call(ctx, node.CancelTask, &reinsv1.CancelTaskRequest{TaskId: args[0], Wait: !*detach})
		if err != nil {
			return err
		}
		a.notices(response)
		return a.print(response.Task, func() { a.out.Headline(response.Task) })
	})
	return command
}
