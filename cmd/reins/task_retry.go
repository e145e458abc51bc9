package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) taskRetryCommand() *cobra.Command {
	request := &reinsv1.RetryTaskRequest{Budget: new(reinsv1.Budget)}
	command := &cobra.Command{
		Use: "retry TASK", Short: "Run an ended task again, or try a failed delivery again",
		Example: "  reins task retry TASK --max-cost 10", Args: namedArgs,
		ValidArgsFunction: a.completeTasks(reinsv1.Task_FAILED, reinsv1.Task_CANCELED, reinsv1.Task_REJECTED, reinsv1.Task_WAITING_TOOL),
	}
	freshFlag(command, &request.Fresh)
	limitFlags(command, &request.Attempts, request.Budget)
	detach := detachFlag(command)
	command.RunE = a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
		request.TaskId = args[0]
		if err := validate(request); err != nil {
			return err
		}
		response, err := call(ctx, node.RetryTask, request)
		if err != nil {
			return err
		}
		return a.launched(ctx, node, "Retrying", response, *detach)
	})
	return command
}
