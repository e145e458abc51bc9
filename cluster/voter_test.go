package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/persistence"
)

// lead opens a voter, calls use once it leads, and closes it.
func lead(t *testing.T, dir string, snapshotBytes int64, use func(v *Voter, term uint64)) error {
	log := slog.New(slog.DiscardHandler)
	state, err := persistence.OpenState(dir, log)
	require.NoError(t, err)
	defer state.Close()
	self, err := Start(t.Context(), Settings{NodeID: "n", DataDir: dir, Presence: &reinsv1.Presence{}, CertificateLifetime: time.Hour, Log: log})
	require.NoError(t, err)
	defer self.Close()
	v, err := Open(self, Config{State: state, SnapshotBytes: snapshotBytes})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	v.Lead(ctx, func(_ context.Context, term uint64) {
		defer cancel()
		use(v, term)
	})
	return v.Close()
}

func project(n int) *reinsv1.Entry {
	return &reinsv1.Entry{Project: &reinsv1.Project{Name: fmt.Sprint(n), Version: 1}}
}

func TestAnActorOfAnEarlierTermCannotCommit(t *testing.T) {
	dir, entry := t.TempDir(), project(1)
	require.NoError(t, lead(t, dir, 1<<30, func(_ *Voter, term uint64) { entry.Term = term }))
	require.NoError(t, lead(t, dir, 1<<30, func(v *Voter, term uint64) {
		require.ErrorIs(t, v.Commit(entry), persistence.ErrStaleTerm)
		entry.Term = term
		require.NoError(t, v.Commit(entry))
		entry.Project.Path = strings.Repeat("x", persistence.MaxEntryBytes)
		require.ErrorContains(t, v.Commit(entry), "at most")
	}))
}

func TestALostStateIsRebuiltAndALostLogIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, lead(t, dir, 1, func(v *Voter, _ uint64) {
		require.NoError(t, v.Commit(project(1)))
		require.NoError(t, v.raft.Barrier(0).Error())
		if err := v.raft.Snapshot().Error(); err != nil { // it ends on an entry that the state never sees
			require.ErrorIs(t, err, raft.ErrNothingNewToSnapshot)
		}
		require.Eventually(t, func() bool { last, _ := v.log.LastIndex(); return last == 0 }, time.Minute, time.Millisecond)
	}))
	require.NoError(t, lead(t, dir, 1<<30, func(v *Voter, _ uint64) { require.NoError(t, v.Commit(project(2))) }))
	require.DirExists(t, filepath.Join(dir, "state", "first"), "a restart reopens the state, and does not restore it")

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "state")))
	require.NoError(t, lead(t, dir, 1<<30, func(v *Voter, _ uint64) { require.Len(t, v.config.State.Projects(), 2) }))

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "log")))
	require.ErrorContains(t, lead(t, dir, 1<<30, nil), "is incomplete")
}
