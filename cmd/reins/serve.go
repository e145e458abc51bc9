package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reins-dev/reins/internal/local"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/node"
)

func (a *app) serveCommand() *cobra.Command {
	options := node.Options{Version: buildVersion(), Environ: a.environ, Log: a.notice.Out}
	command := &cobra.Command{
		Use: "serve", Short: "Run a node in the foreground",
		Long: `Run a node in the foreground, until Ctrl-C, SIGTERM or ` + "`reins stop`" + `.

The node takes the model's key from its own environment: ANTHROPIC_API_KEY, or
ANTHROPIC_AUTH_TOKEN with ANTHROPIC_BASE_URL for a company gateway.`,
		Args: namedArgs,
	}
	flags := command.Flags()
	flags.StringVar(&options.DataDir, "data", "", "keep state in `DIR` (default: REINS_DATA, or ~/.local/state/reins)")
	flags.StringVar(&options.ConfigFile, "config", "", "read the operator's settings from `FILE`")
	flags.StringVar(&options.Listen, "listen", "", "serve on `HOST:PORT` (default: from the settings, or 127.0.0.1:7411)")
	slots := flags.Uint16("slots", 0, "run at most `N` agents at once (default: from the settings)")
	cobra.CheckErr(errors.Join(command.MarkFlagDirname("data"), command.MarkFlagFilename("config")))
	command.RunE = a.verb(func(ctx context.Context, _ []string) (err error) {
		if flags.Changed("slots") {
			options.Slots = new(int(*slots))
		}
		if options.DataDir == "" {
			options.DataDir, err = local.DataDir(a.getenv)
		} else {
			options.DataDir, err = filepath.Abs(options.DataDir)
		}
		if err != nil {
			return err
		}
		options.Ready = func(address string) {
			// A node serves on, though nobody reads its standard output.
			_ = a.print(object{"address": address, "data": options.DataDir, "pid": os.Getpid()}, func() {
				a.out.Done("Serving on %s, with data in %s", address, options.DataDir)
			})
		}
		if err = node.Serve(ctx, options); problem.KindOf(err) == problem.Conflict {
			return problem.Invalid.Errorf("%w", err) // a folder or a port in use is a setting to change
		}
		return err
	})
	return command
}
