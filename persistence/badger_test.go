package persistence

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func TestADamagedTableIsRefusedWithoutAPanic(t *testing.T) {
	dir := t.TempDir()
	log, err := OpenLog(dir, quiet)
	require.NoError(t, err)
	for index := range uint64(20) {
		require.NoError(t, log.StoreLog(&raft.Log{Index: index + 1, Data: make([]byte, 1000)}))
	}
	require.NoError(t, log.Close())
	path := filepath.Join(dir, logDir, "000001.sst")
	sound, err := os.ReadFile(path)
	require.NoError(t, err)

	for at := 0; at < len(sound); at += 499 {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			_, err := OpenLog(dir, quiet)
			require.Error(t, err, "damage at byte %d", at)
		}
	}

	require.NoError(t, os.WriteFile(path, sound, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, logDir, "000002.sst"), sound[:100], 0o600)) // as a crash leaves it
	log, err = OpenLog(dir, quiet)
	require.NoError(t, err)
	require.NoError(t, log.Close())
}
