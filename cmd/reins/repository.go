package main

import (
	"context"
	"errors"
	"strings"

	"github.com/reins-dev/reins/internal/git"
	"github.com/reins-dev/reins/internal/problem"
)

// checkout is the top level of the user's working copy.
type checkout string

// currentCheckout returns the working copy that holds the current folder.
func currentCheckout(ctx context.Context) (checkout, error) {
	top, err := checkout("").git(ctx, "rev-parse", "--show-toplevel")
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "not a git repository") {
		return "", problem.Invalid.Errorf("this folder is not in a git repository: go to your project's, or make one with `git init` and a first commit")
	}
	if err != nil {
		return "", problem.Invalid.Errorf("%w", err)
	}
	return checkout(top), nil
}

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	return git.Command{Dir: string(c), UserSettings: true}.Output(ctx, args...)
}

// head returns the abbreviated ID of the current commit.
func (c checkout) head(ctx context.Context) (string, error) {
	commit, err := c.git(ctx, "rev-parse", "--quiet", "--verify", "--short=12", "HEAD^{commit}")
	if git.ExitCode(err) == 1 {
		return "", problem.Invalid.Errorf("%s has no commit yet, and a task starts from one: make it with `git add -A && git commit`", c)
	}
	return commit, err
}
