package reinstest

import "golang.org/x/sys/unix"

// adoptOrphans keeps a process that outlives its parent, as a Harness does, among this process's descendants.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
