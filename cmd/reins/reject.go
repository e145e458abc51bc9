package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) rejectCommand() *cobra.Command {
	request := &reinsv1.DecideTaskRequest{Decision: reinsv1.DecisionReject}
	command := &cobra.Command{
		Use: "reject TASK", Short: "Reject a task's change, and end the task",
		Args: namedArgs, ValidArgsFunction: a.completeTasks(reinsv1.Task_WAITING_HUMAN, reinsv1.Task_BLOCKED),
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
			request.TaskId = args[0]
			response, err := call(ctx, node.DecideTask, request)
			if err != nil {
				return err
			}
			a.notices(response)
			return a.print(response.Task, func() { a.out.Headline(response.Task) })
		}),
	}
	decisionFlags(command, request, "`TEXT` that says why")
	return command
}
