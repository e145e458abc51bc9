package gitprovider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/gittest"
	"github.com/reins-dev/reins/internal/problem"
)

// transfer is a repository, a voter that can read it, and a worker's folder.
type transfer struct {
	*testing.T
	source *gittest.Repo
	voter  *Provider
	worker string
	// haves holds what each fetch was told, and pack what the last one sent.
	haves [][]string
	pack  bytes.Buffer
}

func newTransfer(t *testing.T, options ...string) *transfer {
	return &transfer{T: t, source: newRepo(t, options...), voter: New(t.TempDir()), worker: t.TempDir()}
}

func (x *transfer) fetch(commit string) func([]string, io.Writer) error {
	return func(have []string, w io.Writer) error {
		x.haves = append(x.haves, have)
		x.pack.Reset()
		return x.voter.Export(x.Context(), byURL(x.source), commit, have, io.MultiWriter(w, &x.pack))
	}
}

// bring imports the commit, and checks that git can read all of it there.
func (x *transfer) bring(commit string) *gittest.Repo {
	x.Helper()
	dir, err := New(x.worker).Import(x.Context(), "demo", commit, x.fetch(commit))
	require.NoError(x, err)
	imported := gittest.Open(x, dir)
	require.Equal(x, x.source.Git("archive", commit), imported.Git("archive", commit))
	return imported
}

func (x *transfer) sentObjects() int { return int(x.pack.Bytes()[11]) }

func TestAWorkerGetsOneCommitAndThenOnlyWhatItLacks(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		x := newTransfer(t, "--object-format="+format)
		old := x.source.Commit(files{"README.md": "an old secret"})
		first := x.source.Commit(files{"README.md": "first"})
		second := x.source.Commit(files{"README.md": "second"})
		_, err := x.voter.Mirror(t.Context(), byURL(x.source), second)
		require.NoError(t, err)

		held := x.bring(first).Git("cat-file", "--batch-all-objects", "--batch")
		require.Equal(t, 5, x.sentObjects(), "the commit, two folders and two files")
		require.NotContains(t, held, "an old secret")
		require.NotContains(t, held, "second")
		x.bring(second)
		require.Equal(t, 3, x.sentObjects(), "the commit, the top folder and one file")
		x.bring(first)
		x.bring(old).Git("fsck")
		require.Equal(t, [][]string{nil, {first}, {second, first}}, x.haves)
	}
}

func TestHavesAreBoundedAndUnknownOnesIgnored(t *testing.T) {
	t.Parallel()
	x := newTransfer(t)
	var commit string
	for i := range MaxHaves + 2 {
		commit = x.source.Commit(files{"count": fmt.Sprint(i)})
		x.bring(commit)
	}
	require.Len(t, x.haves[MaxHaves+1], MaxHaves)
	blob := x.source.Git("rev-parse", "HEAD:count")
	require.NoError(t, x.fetch(commit)([]string{strings.Repeat("a", 40), strings.Repeat("b", 64), blob}, io.Discard))
	require.Equal(t, 6, x.sentObjects())
	requireProblem(t, x.fetch(commit)([]string{"main"}, io.Discard), problem.Invalid)
	requireProblem(t, x.fetch(commit)(strings.Fields(strings.Repeat(commit+" ", MaxHaves+1)), io.Discard), problem.Invalid)
	_, err := New(x.worker).Import(t.Context(), "demo", "../main", nil)
	requireProblem(t, err, problem.Invalid)
}

func TestTenImportsAtOnceFetchOnce(t *testing.T) {
	t.Parallel()
	x := newTransfer(t)
	commit := x.source.Commit(nil)
	var group errgroup.Group
	fetches := make(chan bool, 10)
	for range 10 {
		group.Go(func() error {
			_, err := New(x.worker).Import(t.Context(), "demo", commit, func(have []string, w io.Writer) error {
				fetches <- true
				return x.voter.Export(t.Context(), byURL(x.source), commit, have, w)
			})
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, fetches, 1)
}

func TestABadTransferIsRefusedAndHarmsNothing(t *testing.T) {
	t.Parallel()
	x := newTransfer(t)
	held := x.source.Commit(nil)
	x.bring(held)
	between := x.source.Commit(files{"a": "1"})
	wanted := x.source.Commit(files{"b": "2"})
	away := errors.New("no leader")
	for name, fetch := range map[string]func([]string, io.Writer) error{
		"nothing":        func([]string, io.Writer) error { return nil },
		"another commit": x.fetch(held),
		"a part":         func(_ []string, w io.Writer) error { return x.fetch(wanted)([]string{between}, w) },
		"cut short": func(have []string, w io.Writer) error {
			err := x.fetch(wanted)(have, io.Discard)
			_, _ = w.Write(x.pack.Bytes()[:x.pack.Len()-1])
			return err
		},
	} {
		_, err := New(x.worker).Import(t.Context(), "demo", wanted, fetch)
		require.ErrorContains(t, err, "could not be stored whole", name)
	}
	_, err := New(x.worker).Import(t.Context(), "demo", wanted, func([]string, io.Writer) error { return away })
	require.Equal(t, away, err)
	x.haves = nil
	x.bring(held)
	require.Empty(t, x.haves)
	x.bring(wanted)
}

func TestABrokenImportIsRebuilt(t *testing.T) {
	t.Parallel()
	x := newTransfer(t)
	commit := x.source.Commit(nil)
	for _, pattern := range []string{"objects/pack/*.pack", "objects/pack/*.idx", "config", "HEAD"} {
		for _, next := range []bool{false, true} {
			paths, err := filepath.Glob(filepath.Join(x.bring(commit).Dir, pattern))
			require.NoError(t, err)
			require.NotEmpty(t, paths)
			for _, path := range paths {
				require.NoError(t, errors.Join(os.Remove(path), os.WriteFile(path, []byte("[damaged"), 0o644)))
			}
			if next {
				commit = x.source.Commit(files{"last": pattern})
			}
			x.bring(commit)
		}
	}
}

func TestAKilledImportBlocksNothing(t *testing.T) {
	const worker, wanted = "REINS_TEST_WORKER", "REINS_TEST_COMMIT"
	if dir := os.Getenv(worker); dir != "" {
		_, err := New(dir).Import(t.Context(), "demo", os.Getenv(wanted), func(_ []string, w io.Writer) error {
			_, _ = io.WriteString(w, "PACK")
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		})
		require.NoError(t, err)
	}
	t.Parallel()
	x := newTransfer(t)
	commit := x.source.Commit(nil)
	killed := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	killed.Env = append(os.Environ(), worker+"="+x.worker, wanted+"="+commit)
	require.ErrorContains(t, killed.Run(), "killed")
	x.bring(commit)
}

func TestAFencedDeliveryPushesNothing(t *testing.T) {
	eachSource(t, func(t *testing.T, source func(*gittest.Repo) Repository) {
		r := newRepo(t)
		d := approve(reinsv1.DeliveryBranch, changeOf(r, files{"fix": "1"}))
		deposed := errors.New("this node no longer leads")
		d.Fence = func(context.Context) error { return deposed }
		_, err := deliver(t, source(r), d)
		require.ErrorIs(t, err, deposed)
		require.Empty(t, tipOf(r))
	})
}
