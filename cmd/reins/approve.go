package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) approveCommand() *cobra.Command {
	request := &reinsv1.DecideTaskRequest{Decision: reinsv1.DecisionApprove}
	command := &cobra.Command{
		Use: "approve TASK", Short: "Approve a task's change, and deliver it",
		Long: `Approve a task's change in your name, and wait for its delivery.

With --tree, the approval holds only if the change is still the one that you reviewed.
If the delivery fails the exit status is 1, and the approval stands.`,
		Args: namedArgs, ValidArgsFunction: a.completeTasks(reinsv1.Task_WAITING_HUMAN, reinsv1.Task_BLOCKED),
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
			request.TaskId = args[0]
			response, err := call(ctx, node.DecideTask, request)
			if err != nil {
				return err
			}
			task := response.Task
			a.notice.Say("Approved tree %s of %s.", task.LastRun().GetTree(), task.Id)
			a.notices(response)
			return a.settle(ctx, &follower{node: node, task: task, stay: true, quiet: true})
		}),
	}
	decisionFlags(command, request, "`TEXT` to record with the approval")
	return command
}
