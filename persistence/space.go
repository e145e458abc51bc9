package persistence

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reins-dev/reins/internal/problem"
)

// Space refuses new work while the disk is nearly full. Badger maps its files, so a full disk is a SIGBUS and
// not an error; the floor leaves room for the work that is already accepted.
type Space struct {
	Dir        string
	FloorBytes uint64
	// okUntil spares a system call for each submission.
	okUntil atomic.Int64
}

// Check returns a problem if the free space is below the floor.
func (s *Space) Check() error {
	now := time.Now()
	if now.UnixNano() < s.okUntil.Load() {
		return nil
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(s.Dir, &stat); err != nil {
		return err
	}
	if free := stat.Bavail * uint64(stat.Bsize); free < s.FloorBytes {
		return problem.Conflict.Errorf("the disk that holds %s has %d MB free, and Reins takes no new work below %d MB: free some space",
			s.Dir, free>>20, s.FloorBytes>>20)
	}
	s.okUntil.Store(now.Add(time.Second).UnixNano())
	return nil
}
