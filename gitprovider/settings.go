package gitprovider

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/reins-dev/reins/internal/problem"
)

const (
	settingsFile = "reins.yaml"
	// MaxSettingsBytes bounds what is read of reins.yaml.
	MaxSettingsBytes = 1 << 20
)

var (
	errSettingsSize = problem.Invalid.Errorf("%s is larger than %d bytes: move long commands into scripts", settingsFile, MaxSettingsBytes)
	errSettingsKind = problem.Invalid.Errorf("%s must be a file, or a relative link to a file inside the repository: replace it with one", settingsFile)
)

func (c checkout) settings() ([]byte, error) {
	root, err := os.OpenRoot(string(c))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if _, err := root.Lstat(settingsFile); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	file, err := root.OpenFile(settingsFile, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would wait
	if errors.Is(err, fs.ErrPermission) {
		return nil, problem.Invalid.Errorf("cannot read %s in %q: let the user who runs Reins read it", settingsFile, c)
	}
	if err != nil {
		return nil, errSettingsKind
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errSettingsKind
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSettingsBytes+1))
	if len(data) > MaxSettingsBytes {
		return nil, errSettingsSize
	}
	return data, err
}

func committedSettings(ctx context.Context, m mirror, commit string) ([]byte, error) {
	// Git calls a file missing also when its object is lost, so the tree is asked first.
	if entry, err := m.git().Output(ctx, "ls-tree", commit, settingsFile); err != nil || entry == "" {
		return nil, err
	}
	describe := m.git()
	describe.Stdin = strings.NewReader(commit + ":" + settingsFile + "\n")
	out, err := describe.Output(ctx, "cat-file", "--batch-check", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(out, settingsFile+" missing") {
		return nil, errors.New("the mirror lacks the object of " + settingsFile)
	}
	field := strings.Fields(out) // the ID, the type and the size
	if len(field) != 3 || !objectID.MatchString(field[0]) || field[1] != "blob" {
		return nil, errSettingsKind
	}
	if size, err := strconv.Atoi(field[2]); err != nil || size > MaxSettingsBytes {
		return nil, errSettingsSize
	}
	var data strings.Builder
	err = m.git().Stream(ctx, &data, "cat-file", "blob", field[0])
	return []byte(data.String()), err
}
