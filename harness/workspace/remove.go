package workspace

import (
	"errors"
	"io/fs"
	"os"
)

// Remove deletes a folder that a sandbox wrote, with its read-only and unreadable folders. It follows no link.
func Remove(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(unlockFolders(root), os.RemoveAll(dir))
}

// unlockFolders works by descriptor, since a path may be longer than the system allows.
func unlockFolders(root *os.Root) error {
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := root.Chmod(entry.Name(), 0o700); err != nil {
			return err
		}
		child, err := root.OpenRoot(entry.Name())
		if err != nil {
			return err
		}
		if err := errors.Join(unlockFolders(child), child.Close()); err != nil {
			return err
		}
	}
	return nil
}
