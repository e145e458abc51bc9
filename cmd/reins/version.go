package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by a release build, with -ldflags "-X main.version=VERSION".
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// versionFlag stands in for Cobra's own, which knows nothing of --json.
func (a *app) versionFlag(root *cobra.Command) {
	wanted := root.Flags().Bool("version", false, "print the version")
	otherwise := root.RunE
	root.RunE = func(command *cobra.Command, args []string) error {
		if !*wanted {
			return otherwise(command, args)
		}
		return a.print(object{"version": buildVersion()}, func() { a.out.Say("reins %s", buildVersion()) })
	}
}
