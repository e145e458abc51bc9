package harness

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// Deadline is a moment on this machine's boot clock, which ignores changes to the wall clock and counts suspension.
// It means nothing on another machine, or after a reboot. The zero Deadline means "no lease".
type Deadline int64

// Now returns the present moment, which is never zero.
func Now() Deadline {
	var now unix.Timespec
	if err := unix.ClockGettime(bootClock, &now); err != nil {
		panic(fmt.Sprintf("read the boot clock: %v", err))
	}
	return Deadline(max(now.Nano(), 1))
}

// Add returns a later or earlier moment. It never turns a lease into none, or none into a lease.
func (d Deadline) Add(by time.Duration) Deadline {
	if d == 0 {
		return 0
	}
	return max(d+Deadline(by), 1)
}

func (d Deadline) lapsed() bool { return d != 0 && Now() >= d }

// A lease file holds the Deadline and then its complement, by which a reader knows a write that is half done.
// It is overwritten in place and never synced. So a renewal needs no free disk, takes no lock that a paused process
// could hold, and cannot add a file to a folder that is being released.
const (
	leaseBytes = 16
	leaseReads = 100
)

var errLeaseDamaged = errors.New("its lease file is damaged")

func (d Deadline) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(d)), ^uint64(d))
}

func readLease(file *os.File) (Deadline, error) {
	var data [leaseBytes]byte
	for range leaseReads {
		if _, err := file.ReadAt(data[:], 0); err != nil {
			return 0, err
		}
		if until := binary.BigEndian.Uint64(data[:]); until == ^binary.BigEndian.Uint64(data[leaseBytes/2:]) {
			return Deadline(until), nil
		}
	}
	return 0, errLeaseDamaged
}

// Renew replaces the run's lease; the zero Deadline lifts it. It does nothing to a run that has no folder, or whose
// lease has lapsed, even if the Harness has not noticed yet.
func (l *Launcher) Renew(runID string, until Deadline) error {
	dir, err := l.folder(runID)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(dir.path(leaseFile), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	held, err := readLease(file)
	if err == nil && held != until && !held.lapsed() {
		_, err = file.WriteAt(until.encode(), 0)
	}
	if err != nil && !errors.Is(err, io.EOF) { // Start has yet to write the first lease
		return fmt.Errorf("renew the lease of run %s: %w", runID, err)
	}
	return nil
}

var errLapsed = fail(reinsv1.ReasonInterrupted, "the run's node lost contact with the cluster for longer than the lease, so the run was stopped")

// lease is the Harness's side of the lease file.
type lease struct {
	// file is nil for a run that no node started.
	file *os.File
	stop context.CancelCauseFunc

	mu     sync.Mutex
	until  Deadline
	lapsed bool
}

func openLease(dir folder, stop context.CancelCauseFunc) (*lease, error) {
	file, err := os.Open(dir.path(leaseFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &lease{}, nil
	} else if err != nil {
		return nil, err
	}
	until, err := readLease(file)
	return &lease{file: file, stop: stop, until: until}, err
}

// check returns errLapsed from the first time that it finds the lease lapsed, and has stopped the run by then.
func (l *lease) check() error {
	if l.file == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for !l.lapsed {
		// A pause between reading the file and the clock must not pass for a lapse, so a lapse is read twice.
		suspected, before := l.until.lapsed(), l.until
		if until, err := readLease(l.file); err == nil { // otherwise the last one read stands
			l.until = until
		}
		if !l.until.lapsed() {
			return nil
		}
		l.lapsed = suspected && l.until == before
	}
	l.stop(errLapsed)
	return errLapsed
}
