package local_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/local"
	"github.com/reins-dev/reins/internal/problem"
)

func TestDataDirFollowsTheEnvironmentInOrder(t *testing.T) {
	env := map[string]string{}
	dataDir := func() (string, error) { return local.DataDir(func(name string) string { return env[name] }) }
	_, err := dataDir()
	require.Equal(t, problem.Invalid, problem.KindOf(err))

	here, err := os.Getwd()
	require.NoError(t, err)
	for _, step := range [][3]string{
		{"HOME", "/home/user", "/home/user/.local/state/reins"},
		{"XDG_STATE_HOME", "relative", "/home/user/.local/state/reins"},
		{"XDG_STATE_HOME", "/state", "/state/reins"},
		{"REINS_DATA", "data", filepath.Join(here, "data")},
	} {
		env[step[0]] = step[1]
		dir, err := dataDir()
		require.NoError(t, err)
		require.Equal(t, step[2], dir)
	}
}

func TestOnlyTheOwnerCanReadTheToken(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	require.NoError(t, local.MakeDir(dir))
	_, err := local.ReadToken(dir)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte("old"), 0o644))
	require.NoError(t, local.WriteToken(dir, "secret"))
	token, err := local.ReadToken(dir)
	require.NoError(t, err)
	require.Equal(t, "secret", token)
	for path, mode := range map[string]fs.FileMode{dir: 0o700, filepath.Join(dir, "token"): 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm())
	}
}

func TestAFolderInUseIsRefusedWithItsHolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	require.False(t, local.Running(dir))
	require.NoDirExists(t, dir)

	unlock, err := local.Lock(dir)
	require.NoError(t, err)
	require.True(t, local.Running(dir))
	_, err = local.Lock(dir)
	require.ErrorIs(t, err, local.ErrInUse)
	require.ErrorContains(t, err, "PID "+strconv.Itoa(os.Getpid()))

	unlock()
	require.False(t, local.Running(dir))
}

func TestADeadNodesRecordIsNeverServed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, local.WriteRecord(dir, local.Record{Address: "dead:1", PID: 1}))
	_, serving := local.Serving(dir)
	require.False(t, serving)

	unlock, err := local.Lock(dir)
	require.NoError(t, err)
	defer unlock()
	_, serving = local.Serving(dir)
	require.False(t, serving)

	live := local.Record{Address: "live:2", PID: 2}
	require.NoError(t, local.WriteRecord(dir, live))
	record, serving := local.Serving(dir)
	require.True(t, serving)
	require.Equal(t, live, record)
}

func TestProbesDoNotKeepANodeFromStarting(t *testing.T) {
	dir, stop := t.TempDir(), make(chan struct{})
	var probes sync.WaitGroup
	defer probes.Wait()
	defer close(stop)
	probes.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
				local.Running(dir)
			}
		}
	})
	for range 50 {
		unlock, err := local.Lock(dir)
		require.NoError(t, err)
		unlock()
	}
}
