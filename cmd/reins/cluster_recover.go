package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/node"
)

const recoveryRisk = `Recovery makes this stopped voter the cluster's only one, and removes every other voter for good.
Whatever was acknowledged but had not reached this voter is lost: tasks, decisions and evidence.
If the others are only cut off, they go on as a second cluster, and both can deliver.
Use it only when a majority of voters can never come back, on the survivor that is furthest ahead.`

func (a *app) clusterRecoverCommand() *cobra.Command {
	command := &cobra.Command{Use: "recover", Short: "Go on from one voter after a majority is lost", Long: recoveryRisk, Args: namedArgs}
	data := command.Flags().String("data", "", "the surviving voter's data folder, `DIR`")
	force := command.Flags().Bool("force", false, "accept the risk")
	cobra.CheckErr(command.MarkFlagDirname("data"))
	command.RunE = a.verb(func(context.Context, []string) error {
		if *data == "" {
			return problem.Invalid.Errorf("--data is missing: name the surviving voter's data folder")
		}
		if !*force {
			return problem.Invalid.Errorf("nothing was changed.\n%s\nStop every voter, copy the data folder, then repeat this with --force", recoveryRisk)
		}
		dir, err := a.dataDir(*data)
		if err != nil {
			return err
		}
		if err := node.Recover(dir, a.notice.Out); err != nil {
			return err
		}
		return a.print(object{"data": dir, "recovered": true}, func() {
			a.out.Done("The voter in %s is now the cluster's only one. Start it with `reins serve`, then invite new voters", dir)
		})
	})
	return command
}
