package gitprovider

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/internal/text"
)

// staleLockAge is far above the moment for which a live git holds a ref's lock.
const staleLockAge = time.Minute

func (c checkout) tip(ctx context.Context, branch string) (string, error) {
	if err := c.check(ctx); err != nil {
		return "", err
	}
	out, err := c.git().Output(ctx, "for-each-ref", "--format=%(objectname)%09%(refname)", heads+branch)
	return parseRefs(out).ids[heads+branch], err
}

// push adds objects and one branch to the user's repository. It fetches from inside that repository, since a
// `git push` to it would run its hooks.
func (c checkout) push(ctx context.Context, gitDir, branch, old, commit string) (bool, error) {
	worktrees, err := c.git().Output(ctx, "worktree", "list", "--porcelain")
	if err != nil {
		return false, err
	}
	if strings.Contains(worktrees+"\n", "\nbranch "+heads+branch+"\n") {
		return false, problem.Conflict.Errorf("the branch %s is checked out in %q or one of its worktrees, and Reins does not move it "+
			"under you: switch to another branch there, then retry the task", branch, c)
	}
	common, err := c.commonDir(ctx)
	if err != nil {
		return false, err
	}
	if err := (remote{address: gitDir}).fetch(ctx, common, commit); err != nil {
		return false, err
	}
	// A git that was killed while it wrote this branch would block it for good.
	removeIfOlder(filepath.Join(common, heads+branch+".lock"), staleLockAge)
	update := c.git()
	update.Config = []string{"core.fsync=reference", "core.filesRefLockTimeout=2000"}
	if err := update.Run(ctx, "update-ref", "--no-deref", "-m", "reins: deliver", heads+branch, commit, old); err != nil {
		return false, problem.Conflict.Errorf("cannot write the branch %s in %q: %s. Rename a branch that is in its way, "+
			"or wait a minute for a lock, then retry the task", branch, c, text.Line(err.Error()))
	}
	return true, nil
}
