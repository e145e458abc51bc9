package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) taskListCommand() *cobra.Command {
	request := new(reinsv1.ListTasksRequest)
	command := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List tasks, newest first", Args: namedArgs,
		Example: "  reins task list --state waiting_human",
		RunE: a.nodeVerb(func(ctx context.Context, node *connection, _ []string) error {
			list, err := call(ctx, node.ListTasks, request)
			if err != nil {
				return err
			}
			for _, task := range list.Tasks {
				withDelivery(task)
			}
			return a.print(list, func() {
				switch {
				case len(list.Tasks) > 0:
					a.out.Tasks(list.Tasks)
				case request.Project != "" || request.State != 0 || request.Before != "":
					a.notice.Say("No task matches.")
				default:
					a.notice.Say("There are no tasks yet. Start one with `reins run TEXT`.")
				}
				if list.Next != "" {
					a.notice.Say("For older tasks, add --before %s", list.Next)
				}
			})
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&request.Project, "project", "p", "", "only the tasks of the project `NAME`")
	enumFlag(command, &request.State, "state", "only the tasks in this state, such as waiting_human")
	flags.Var(parsed[uint32]{&request.Limit, "N", parseCount}, "limit", "how many to list, up to 1000 (default 50)")
	flags.StringVar(&request.Before, "before", "", "the next page, from the `CURSOR` that the last one gave")
	completeFlag(command, "project", a.completeProjects())
	return command
}
