package sandbox

import "golang.org/x/sys/unix"

// refuseTracing keeps the command, which runs as the same user, out of this process's memory and descriptors.
func refuseTracing() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
