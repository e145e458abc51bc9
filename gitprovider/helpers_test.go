package gitprovider

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/gittest"
	"github.com/reins-dev/reins/internal/problem"
)

const (
	taskID = "t-0123456789abc"
	branch = "reins/" + taskID
)

type files = gittest.Files

// TestMain keeps the developer's own git settings out of the tests.
func TestMain(m *testing.M) {
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

func newRepo(t testing.TB, options ...string) *gittest.Repo {
	return gittest.New(t, files{"README.md": "hello\n", "src/main.go": "package main\n"}, options...)
}

func byPath(r *gittest.Repo) Repository { return Repository{Name: "demo", Path: r.Dir} }
func byURL(r *gittest.Repo) Repository  { return Repository{Name: "demo", URL: r.URL()} }

// eachSource runs a test on a project added by path, and on one added by URL.
func eachSource(t *testing.T, test func(t *testing.T, source func(*gittest.Repo) Repository)) {
	t.Parallel()
	t.Run("path", func(t *testing.T) { test(t, byPath) })
	t.Run("url", func(t *testing.T) { test(t, byURL) })
}

// changeOf edits a clone, so that the repository itself has none of the change's objects.
func changeOf(r *gittest.Repo, edits files) Change {
	work := r.Clone()
	base := work.Git("rev-parse", "HEAD")
	tree := work.Git("rev-parse", work.Commit(edits)+"^{tree}")
	return Change{BaseCommit: base, Tree: tree, Pack: work.Pack(base, tree)}
}

func approve(kind string, c Change, earlier ...string) Delivery {
	id, object := Commit(CommitSpec{
		Tree: c.Tree, Parent: c.BaseCommit, Title: "Fix the test", TaskID: taskID, RunID: taskID + "-1",
		Submitter: "developer", Approver: "reviewer", Evidence: "sha256:" + strings.Repeat("e", 64), Time: time.Unix(1800000000, 0),
	})
	return Delivery{
		Kind: kind, Change: c, Branch: branch, BaseBranch: "main", Commit: id, CommitObject: object,
		Earlier: earlier, Title: "Fix the test", Body: "Tree " + c.Tree,
	}
}

// deliver uses a Provider with no mirror yet, as another node would.
func deliver(t *testing.T, repo Repository, d Delivery) (string, error) {
	return New(t.TempDir()).Deliver(t.Context(), repo, d)
}

func mustDeliver(t *testing.T, repo Repository, d Delivery) string {
	t.Helper()
	url, err := deliver(t, repo, d)
	require.NoError(t, err)
	return url
}

func requireProblem(t *testing.T, err error, kind problem.Kind, words ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, kind, problem.KindOf(err), "%v", err)
	for _, word := range words {
		require.ErrorContains(t, err, word)
	}
}

func tipOf(r *gittest.Repo) string {
	return r.Git("for-each-ref", "--format=%(objectname)", heads+branch)
}
