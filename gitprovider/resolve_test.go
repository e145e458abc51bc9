package gitprovider

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/gittest"
	"github.com/reins-dev/reins/internal/problem"
)

func TestABaseIsABranchATagOrACommit(t *testing.T) {
	eachSource(t, func(t *testing.T, source func(*gittest.Repo) Repository) {
		r, p := newRepo(t), New(t.TempDir())
		first := r.Git("rev-parse", "HEAD")
		r.Git("branch", "release/1")
		r.Git("tag", "--annotate", "--message=one", "v1")
		second := r.Commit(files{"a": "a"})
		for base, want := range map[string]Base{
			"": {Branch: "main", Commit: second}, "release/1": {Branch: "release/1", Commit: first}, "refs/heads/main": {Branch: "main", Commit: second},
			"v1": {Commit: first}, first: {Commit: first}, first[:10]: {Commit: first},
		} {
			got, err := p.Resolve(t.Context(), source(r), base)
			require.NoError(t, err, base)
			require.Equal(t, want, got, base)
		}
		for _, base := range []string{"absent", "--all", "v1..main", "^main", "README.md", "abcdef012", "a\nb", r.Git("rev-parse", "HEAD^{tree}")} {
			_, err := p.Resolve(t.Context(), source(r), base)
			requireProblem(t, err, problem.Invalid, "--base")
		}
		_, err := p.Resolve(t.Context(), source(gittest.New(t, nil)), "")
		requireProblem(t, err, problem.Invalid, "no commit yet")
	})
}

func TestUncommittedChangesAreNeverSilentlyLeftOut(t *testing.T) {
	t.Parallel()
	r, p := newRepo(t), New(t.TempDir())
	r.Git("config", "status.showUntrackedFiles", "no")
	r.Write(files{"reins.yaml": "attempts: 1\n"})
	got, err := p.Resolve(t.Context(), byPath(r), "")
	require.NoError(t, err)
	require.Empty(t, got.Notices)
	require.Equal(t, "attempts: 1\n", string(got.Settings))

	r.Write(files{"README.md": "edited\n", "staged": "x", "new\nfile": "x"})
	r.Git("add", "staged")
	got, err = p.Resolve(t.Context(), byPath(r), "")
	require.NoError(t, err)
	require.Equal(t, []string{"3 uncommitted changes are left out: the task starts from commit " + got.Commit[:7] + " (main)"}, got.Notices)
}

func TestSettingsAreBoundedAndStayInsideTheRepository(t *testing.T) {
	eachSource(t, func(t *testing.T, source func(*gittest.Repo) Repository) {
		r, p := newRepo(t), New(t.TempDir())
		path, outside := filepath.Join(r.Dir, settingsFile), gittest.New(t, files{"secret": "secret"}).Dir
		link := func(target string) (Base, error) {
			require.NoError(t, os.RemoveAll(path))
			require.NoError(t, os.Symlink(target, path))
			r.Commit(nil)
			return p.Resolve(t.Context(), source(r), "")
		}
		r.Commit(files{settingsFile: strings.Repeat("#", MaxSettingsBytes+1)})
		_, err := p.Resolve(t.Context(), source(r), "")
		requireProblem(t, err, problem.Invalid, "larger than")

		got, err := link("README.md")
		require.NoError(t, err)
		require.Equal(t, "hello\n", string(got.Settings))
		for _, target := range []string{outside + "/secret", "../" + filepath.Base(outside) + "/secret", "src", "absent", settingsFile} {
			_, err := link(target)
			requireProblem(t, err, problem.Invalid, "inside the repository")
		}
	})
}

func TestSettingsThatAreAPipeDoNotHangASubmission(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	require.NoError(t, syscall.Mkfifo(filepath.Join(r.Dir, settingsFile), 0o600))
	_, err := New(t.TempDir()).Resolve(t.Context(), byPath(r), "")
	requireProblem(t, err, problem.Invalid, "must be a file")
}

func TestUnusualCheckoutsWorkOrGetTheirCure(t *testing.T) {
	t.Parallel()
	r, p := newRepo(t), New(t.TempDir())
	head := r.Commit(files{"README.md": "second\n"})
	r.Git("config", "uploadpack.allowFilter", "true")
	resolves := func(repo Repository, base, branch string) {
		t.Helper()
		got, err := p.Resolve(t.Context(), repo, base)
		require.NoError(t, err)
		require.Equal(t, Base{Branch: branch, Commit: head}, got)
	}

	linked := gittest.Open(t, t.TempDir())
	r.Git("worktree", "add", "-b", "side", linked.Dir)
	resolves(byPath(linked), "", "side")
	linked.Git("switch", "--detach")
	resolves(byPath(linked), "", "")
	resolves(byPath(r.Clone()), "origin/main", "main")

	shallow := r.Clone("--depth=1")
	for _, repo := range []Repository{byPath(shallow), byURL(shallow)} {
		_, err := p.Resolve(t.Context(), repo, "")
		require.ErrorContains(t, err, "git fetch --unshallow")
	}
	shallow.Git("fetch", "--unshallow")
	resolves(byPath(shallow), "", "main")

	partial := r.Clone("--filter=blob:none")
	_, err := p.Resolve(t.Context(), byPath(partial), "")
	requireProblem(t, err, problem.Invalid, "git fetch --refetch --no-filter")
	partial.Git("fetch", "--refetch", "--no-filter")
	resolves(byPath(partial), "", "main")

	_, err = p.Resolve(t.Context(), Repository{Path: filepath.Join(r.Dir, "src")}, "")
	requireProblem(t, err, problem.Invalid, "not a git repository")
}

func BenchmarkResolve(b *testing.B) {
	repo, p := byPath(newRepo(b)), New(b.TempDir())
	for b.Loop() {
		_, err := p.Resolve(b.Context(), repo, "")
		require.NoError(b, err)
	}
}
