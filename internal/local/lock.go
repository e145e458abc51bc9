package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/reins-dev/reins/internal/problem"
)

// A node holds two locks. It takes ownerFile, removes the last node's record, and only then takes runningFile,
// which is the one that clients probe. With a single lock, a client could see it held and still read the old record.
const (
	ownerFile   = "owner.lock"
	runningFile = "running.lock"
)

const (
	// ownerWait lets the kernel finish with a node that was just killed.
	ownerWait = 500 * time.Millisecond
	// probeWait outlasts the probes of Running.
	probeWait = 10 * time.Second
	lockPoll  = 2 * time.Millisecond
)

// ErrInUse means that another node has the data folder.
var ErrInUse = errors.New("the data folder is in use")

// MakeDir creates the data folder if need be, for its owner alone.
func MakeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return unusable(dir, err)
	}
	return nil
}

// Lock creates the data folder if need be, and makes it this process's until unlock is called or the process ends.
// Both Lock and unlock remove the record.
func Lock(dir string) (unlock func(), err error) {
	if err := MakeDir(dir); err != nil {
		return nil, err
	}
	owner, err := acquire(dir, ownerFile, ownerWait)
	if err != nil {
		return nil, err
	}
	var running *flock.Flock
	err = errors.Join(RemoveRecord(dir), os.WriteFile(owner.Path(), []byte(strconv.Itoa(os.Getpid())), 0o600))
	if err == nil {
		running, err = acquire(dir, runningFile, probeWait)
	}
	if err != nil {
		return nil, errors.Join(err, owner.Close())
	}
	return func() {
		_ = RemoveRecord(dir) // a record counts for nothing without the lock
		// In this order, so that the folder is free as soon as Running says so.
		_ = owner.Close()
		_ = running.Close()
	}, nil
}

// Running reports whether a node holds the folder's lock. It creates nothing.
func Running(dir string) bool {
	probe := flock.New(filepath.Join(dir, runningFile), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

func acquire(dir, name string, wait time.Duration) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	lock := flock.New(filepath.Join(dir, name))
	_, err := lock.TryLockContext(ctx, lockPoll)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		pid, _ := os.ReadFile(filepath.Join(dir, ownerFile))
		return nil, problem.Conflict.Errorf(
			"%w: the node with PID %s has %s. Stop it with `reins stop`, or give this node another folder with --data", ErrInUse, pid, dir)
	case err != nil:
		return nil, unusable(dir, err)
	}
	return lock, nil
}

func unusable(dir string, err error) error {
	return problem.Invalid.Errorf("cannot use %s as the data folder: %w. Set REINS_DATA to a folder that you can write to", dir, err)
}
