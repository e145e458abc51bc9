package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

func (a *app) taskLogsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "logs TASK_OR_RUN", Short: "Show what a task's runs did, or one of them",
		Args: namedArgs, ValidArgsFunction: a.completeTasks(),
	}
	stay := command.Flags().BoolP("follow", "f", false, "go on until the run has ended, or the task needs a person or has ended")
	command.RunE = a.nodeVerb(func(ctx context.Context, node *connection, args []string) error {
		task, run, err := node.lookUp(ctx, args[0])
		if err != nil {
			return err
		}
		f := &follower{node: node, task: task, next: max(slices.Index(task.Runs, run), 0), only: run.GetId(), stay: *stay}
		lines := []message{}
		if a.json {
			f.seen = func(run *reinsv1.Run, activity *reinsv1.Activity) {
				lines = append(lines, message{of: activity, extra: object{"run_id": run.Id}})
			}
		}
		if err := a.watch(ctx, f); err != nil {
			return a.detached(ctx, f.task, object{"activity": lines}, err)
		}
		return a.print(object{"activity": lines}, func() {
			if *stay && run == nil {
				a.out.Outcome(a.report(ctx, node, f.task))
			} else if len(task.Runs) == 0 {
				a.notice.Say("Task %s is %s, and has had no run.", task.Id, task.State)
			}
		})
	})
	return command
}
