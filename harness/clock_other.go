//go:build !linux

package harness

import "golang.org/x/sys/unix"

// On macOS this clock counts sleep too.
const bootClock = unix.CLOCK_MONOTONIC
