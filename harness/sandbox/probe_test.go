package sandbox_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/harness/sandbox"
)

// The real bubblewrap is in this state for too short a time to stop it there at will.
func TestAProbeThatIsStoppedTakesBubblewrapsChildAlong(t *testing.T) {
	bwrap := filepath.Join(t.TempDir(), "bwrap")
	require.NoError(t, os.WriteFile(bwrap, []byte("#!/bin/sh\n/bin/sleep 60 &\necho $! >\"$0.child\"\nwait\n"), 0o755))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	probed := make(chan error, 1)
	go func() { probed <- sandbox.Probe(ctx, bwrap) }()
	var child []byte
	require.Eventually(t, func() bool { child, _ = os.ReadFile(bwrap + ".child"); return len(child) > 0 }, 20*time.Second, time.Millisecond)
	stop()
	require.Eventually(t, func() bool {
		arguments, _ := os.ReadFile(filepath.Join("/proc", strings.TrimSpace(string(child)), "cmdline"))
		return len(arguments) == 0
	}, 20*time.Second, time.Millisecond)
	require.Error(t, <-probed)
}
