package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// group returns a command that only holds others. An unknown one is an error, where Cobra would print help and succeed.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if meant := suggestions(command, args[0]); len(meant) > 0 {
				return fmt.Errorf("unknown command %q: did you mean `%s`?", args[0], strings.Join(meant, "` or `"))
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if wantsJSON, _ := command.Flags().GetBool("json"); wantsJSON {
				return errors.New("a command is missing")
			}
			return command.Help()
		},
	}
	command.AddCommand(commands...)
	return command
}

// suggestions returns the commands that a word may have meant: one in another place, or else a near spelling.
func suggestions(command *cobra.Command, word string) (paths []string) {
	for _, child := range command.Root().Commands() {
		for _, candidate := range append([]*cobra.Command{child}, child.Commands()...) {
			if candidate.Name() == word {
				paths = append(paths, candidate.CommandPath())
			}
		}
	}
	if len(paths) == 0 {
		for _, name := range command.SuggestionsFor(word) {
			paths = append(paths, command.CommandPath()+" "+name)
		}
	}
	return paths
}

// namedArgs takes exactly the arguments that the command's Use line names.
func namedArgs(command *cobra.Command, args []string) error {
	names := strings.Fields(command.Use)[1:]
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %q", args[len(names)])
	}
	for i, name := range names {
		if i >= len(args) || args[i] == "" {
			return fmt.Errorf("%s is missing", name)
		}
	}
	return nil
}
