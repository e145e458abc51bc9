package gitprovider

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/gittest"
	"github.com/reins-dev/reins/internal/problem"
)

func TestABranchMovesOnlyFromAnEarlierApproval(t *testing.T) {
	eachSource(t, func(t *testing.T, source func(*gittest.Repo) Repository) {
		for _, format := range []string{"sha1", "sha256"} {
			r := newRepo(t, "--object-format="+format)
			base, err := New(t.TempDir()).Resolve(t.Context(), source(r), "")
			require.NoError(t, err)
			require.NoError(t, New(t.TempDir()).CheckDelivery(t.Context(), source(r), "branch", base))
			first := approve("branch", changeOf(r, files{"a": "1"}))
			for range 2 {
				require.Empty(t, mustDeliver(t, source(r), first))
				require.Equal(t, first.Commit, tipOf(r))
			}
			second := approve("branch", changeOf(r, files{"a": "2"}), first.Commit)
			mustDeliver(t, source(r), second)
			require.Equal(t, "2", r.Git("show", branch+":a"))

			_, err = deliver(t, source(r), first) // a deposed leader's call
			requireProblem(t, err, problem.Conflict)
			require.Equal(t, second.Commit, tipOf(r))

			r.Git("branch", "--force", branch, "main") // a push from here would be a fast-forward
			_, err = deliver(t, source(r), second)
			requireProblem(t, err, problem.Conflict, "person's work", "retry")
			require.Equal(t, base.Commit, tipOf(r))
		}
	})
}

func TestAPushLosesToWhoeverMovedTheBranchSinceItWasRead(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	first := r.Git("rev-parse", "HEAD")
	second := r.Commit(files{"a": "a"})
	r.Git("branch", branch)
	work := r.Clone()
	ours := work.Commit(files{"a": "b"})
	for _, to := range []destination{checkout(r.Dir), remote{address: r.URL()}} {
		for _, read := range []string{"", first} {
			_, err := to.push(t.Context(), work.Dir+"/.git", branch, read, ours)
			require.Error(t, err)
			require.Equal(t, second, tipOf(r))
		}
	}
}

func TestOnlyTheApprovedCommitIsDelivered(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	good, other := approve("branch", changeOf(r, files{"a": "1"})), changeOf(r, files{"a": "2"})
	rewrite := func(old, replacement string) func(*Delivery) {
		return func(d *Delivery) {
			d.CommitObject = bytes.Replace(d.CommitObject, []byte(old), []byte(replacement), 1)
			d.Commit = commitID(d.CommitObject, d.Change.BaseCommit)
		}
	}
	for name, spoil := range map[string]func(*Delivery){
		"another tree":   func(d *Delivery) { d.Change = other },
		"another ID":     func(d *Delivery) { d.Commit = d.Change.BaseCommit },
		"another parent": rewrite(good.Change.BaseCommit, other.Tree),
		"two parents":    rewrite("author", "parent "+good.Change.BaseCommit+"\nauthor"),
		"main":           func(d *Delivery) { d.Branch = "main" },
		"a way out":      func(d *Delivery) { d.Branch = "reins/../main" },
		"no kind":        func(d *Delivery) { d.Kind = "" },
	} {
		d := good
		spoil(&d)
		_, err := deliver(t, byPath(r), d)
		requireProblem(t, err, problem.Invalid)
		require.Equal(t, good.Change.BaseCommit+" commit\trefs/heads/main", r.Git("for-each-ref"), name)
	}
}

func TestACheckedOutBranchIsNotMoved(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	first := approve("branch", changeOf(r, files{"a": "1"}))
	mustDeliver(t, byPath(r), first)
	r.Git("worktree", "add", t.TempDir(), branch)
	mustDeliver(t, byPath(r), first)
	_, err := deliver(t, byPath(r), approve("branch", changeOf(r, files{"a": "2"}), first.Commit))
	requireProblem(t, err, problem.Conflict, "switch to another branch")
	require.Equal(t, first.Commit, tipOf(r))
}

func TestDeliveryToALinkedWorktreeOutlivesALockAndARewrittenBase(t *testing.T) {
	t.Parallel()
	r, p := newRepo(t), New(t.TempDir())
	r.Commit(files{"b": "b"})
	d := approve("branch", changeOf(r, files{"a": "1"}))
	linked := gittest.Open(t, t.TempDir())
	r.Git("worktree", "add", "--detach", linked.Dir, "main~")
	_, err := p.Resolve(t.Context(), byPath(linked), "main")
	require.NoError(t, err)
	r.Git("reset", "--hard", "HEAD~")
	r.Git("reflog", "expire", "--expire=now", "--all")
	r.Git("gc", "--prune=now")
	lock := ".git/" + heads + branch + ".lock"
	r.Write(files{lock: ""})
	require.NoError(t, os.Chtimes(filepath.Join(r.Dir, lock), time.Time{}, time.Now().Add(-2*staleLockAge)))

	_, err = p.Deliver(t.Context(), byPath(linked), d)
	require.NoError(t, err)
	require.Equal(t, d.Commit, tipOf(r))
	r.Git("fsck", "--strict")
}
