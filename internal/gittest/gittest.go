// Package gittest makes git repositories for tests.
package gittest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/digest"
	"github.com/reins-dev/reins/internal/git"
)

// Files maps a path to its content.
type Files = map[string]string

// Repo is a repository in a test's temporary folder. Its methods fail the test on any error.
type Repo struct {
	Dir string
	t   testing.TB
}

// New returns a repository on the branch main, with one commit of the files, or no commit if files is nil.
// The options go to `git init`.
func New(t testing.TB, files Files, options ...string) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	r := Open(t, dir)
	r.Git(append([]string{"init", "--quiet", "--initial-branch=main", "--template="}, options...)...)
	if files != nil {
		r.Commit(files)
	}
	return r
}

// Open returns the repository that is in dir.
func Open(t testing.TB, dir string) *Repo { return &Repo{Dir: dir, t: t} }

// Clone returns a clone, made with these options.
func (r *Repo) Clone(options ...string) *Repo {
	r.t.Helper()
	dir, err := filepath.EvalSymlinks(r.t.TempDir())
	require.NoError(r.t, err)
	r.Git(append(append([]string{"clone", "--quiet", "--template="}, options...), r.URL(), dir)...)
	return Open(r.t, dir)
}

// URL returns the repository's file:// address.
func (r *Repo) URL() string { return "file://" + r.Dir }

// Git runs git in the repository, and returns what it prints.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.Pipe("", args...)
}

// Pipe is Git with a standard input.
func (r *Repo) Pipe(input string, args ...string) string {
	r.t.Helper()
	out, err := r.command(input).Output(r.t.Context(), args...)
	require.NoError(r.t, err)
	return out
}

func (r *Repo) command(input string) git.Command {
	return git.Command{Dir: r.Dir, Stdin: strings.NewReader(input), Config: []string{"user.name=developer", "user.email=developer@example.com"}}
}

// Write writes files into the working copy. One that starts with "#!" is executable.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(r.Dir, name), fs.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(r.t, os.WriteFile(path, []byte(content), mode))
	}
}

// Commit writes the files, commits the whole working copy, and returns the commit.
func (r *Repo) Commit(files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change the files")
	return r.Git("rev-parse", "HEAD")
}

// Pack returns the path of a pack with the objects of tree that the base commit lacks.
func (r *Repo) Pack(base, tree string) string {
	r.t.Helper()
	pack, err := os.Create(filepath.Join(r.t.TempDir(), "change.pack"))
	require.NoError(r.t, err)
	defer pack.Close()
	require.NoError(r.t, r.command(tree+"\n^"+base+"^{tree}\n").Stream(r.t.Context(), pack, "pack-objects", "--quiet", "--revs", "--stdout"))
	return pack.Name()
}

// Snapshot maps each file, in .git too, to its mode and digest. It leaves out what delivery to a branch may add:
// objects, and the reins/* branches with their logs.
func (r *Repo) Snapshot() map[string]string {
	r.t.Helper()
	files := map[string]string{}
	require.NoError(r.t, filepath.Walk(r.Dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, r.Dir+"/")
		if err != nil || info.IsDir() || strings.HasPrefix(name, ".git/objects/") || strings.Contains(name, "/refs/heads/reins/") {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		} else {
			var target string
			target, err = os.Readlink(path)
			content = []byte(target)
		}
		files[name] = fmt.Sprint(info.Mode(), " ", digest.Of(content))
		return err
	}))
	return files
}
