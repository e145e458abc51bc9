//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/reins-dev/reins/contracts/reinsv1"
)

// damageFiles harms one stopped voter's files. The lane goes on only once that voter is a full member again, so the
// damage stays on a minority.
func (t *trial) damageFiles(r *rand.Rand) bool {
	m, part := t.victim(r, t.voters()), pick(r, "log", "state", "snapshots", "blobs")
	m.stop(pick(r, syscall.SIGKILL, syscall.SIGTERM))
	m.examine()
	var files []string
	t.must(filepath.WalkDir(m.data(), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && filepath.Dir(path) == m.data() && entry.Name() != part {
			return fs.SkipDir
		}
		if entry != nil && entry.Type().IsRegular() && filepath.Dir(path) != m.data() && len(content(path)) > 0 {
			files = append(files, path)
		}
		return nil
	}))
	if len(files) > 0 {
		t.must(t.damage(r, pick(r, files...)))
		m.excuse, m.damaged = "damaged files", true
	}
	healed := m.ensureUp() && t.eventually(checkProgress, "healing "+m.name, m.caughtUp)
	m.excuse = ""
	return healed && len(files) > 0
}

// content returns a file without the zeros at its end, which in Badger's mapped files are most of it.
func content(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	end, _ := file.Seek(0, unix.SEEK_HOLE)
	data := make([]byte, end)
	read, _ := file.ReadAt(data, 0)
	return bytes.TrimRight(data[:read], "\x00")
}

// damage flips a bit of a file, or cuts it short.
func (t *trial) damage(r *rand.Rand, path string) error {
	data := content(path)
	at := r.IntN(len(data))
	if r.IntN(3) == 0 {
		t.log.Printf("  cutting %s at %d of %d", path, at, len(data))
		return os.Truncate(path, int64(at))
	}
	t.log.Printf("  flipping a bit of %s at %d of %d", path, at, len(data))
	return overwrite(path, int64(at), []byte{data[at] ^ 1<<r.IntN(8)})
}

func overwrite(path string, at int64, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteAt(data, at)
	return err
}

// caughtUp returns nil if the voter runs, and has applied about as much as any other.
func (m *machine) caughtUp() error {
	const lag = 5
	if !m.node.Load().alive() && !m.ensureUp() {
		return errors.New("it does not run")
	}
	nodes, err := m.t.nodes(false)
	own := nodes[m.address()]
	for _, other := range nodes {
		if own.GetState() != reinsv1.NodeAlive || own.AppliedIndex+lag < other.AppliedIndex {
			return fmt.Errorf("it is %q at entry %d, and another at %d", own.GetState(), own.GetAppliedIndex(), other.AppliedIndex)
		}
	}
	return err
}
