package modeltest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// ClaudeCode returns the folder that holds the pinned claude binary, and fails the test if it is not installed.
// The test's working directory must be inside the repository.
func ClaudeCode(t testing.TB) string {
	t.Helper()
	root, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		require.NotEqual(t, filepath.Dir(root), root, "the test runs outside the repository")
		root = filepath.Dir(root)
	}
	folder := filepath.Join(root, ".cache", "services", "claude-code")
	require.FileExists(t, filepath.Join(folder, "claude"), "Claude Code is not installed; run scripts/install-claude-code.sh")
	return folder
}
