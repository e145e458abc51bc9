package folder_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/cmd/reins/internal/folder"
	"github.com/reins-dev/reins/internal/git"
)

func extract(dir string, archive io.Reader) error {
	return folder.Fill(dir, func(root *os.Root) error { return folder.Extract(root, archive) })
}

func archiveOf(t *testing.T, headers ...tar.Header) *bytes.Buffer {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, header := range headers {
		require.NoError(t, writer.WriteHeader(&header))
	}
	require.NoError(t, writer.Close())
	return &archive
}

func TestACheckoutIsTheTreeThatGitArchived(t *testing.T) {
	treeOf := func(dir string) string {
		repository := git.Command{Dir: dir}
		require.NoError(t, repository.Run(t.Context(), "init"))
		require.NoError(t, repository.Run(t.Context(), "add", "."))
		tree, err := repository.Output(t.Context(), "write-tree")
		require.NoError(t, err)
		return tree
	}
	source, target := t.TempDir(), filepath.Join(t.TempDir(), "new", "folder")
	require.NoError(t, os.Mkdir(filepath.Join(source, "bin"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(source, "bin", "run"), []byte("exit\n"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(source, "naïve name"), []byte{0, 255}, 0o644))
	require.NoError(t, os.Symlink("../outside", filepath.Join(source, "link")))
	tree := treeOf(source)

	var archive bytes.Buffer
	require.NoError(t, git.Command{Dir: source}.Stream(t.Context(), &archive, "archive", tree))
	require.NoError(t, extract(target, &archive))
	require.Equal(t, tree, treeOf(target))
}

func TestAnUnsafeArchiveLeavesNothing(t *testing.T) {
	parent := t.TempDir()
	for name, headers := range map[string][]tar.Header{
		"above":          {{Name: "../escaped"}},
		"absolute":       {{Name: filepath.Join(parent, "escaped")}},
		"through a link": {{Name: "link", Typeflag: tar.TypeSymlink, Linkname: parent}, {Name: "link/escaped"}},
		"git settings":   {{Name: "inner/.GIT/config"}},
		"hard link":      {{Name: "a"}, {Name: "b", Typeflag: tar.TypeLink, Linkname: "a"}},
		"twice":          {{Name: "a"}, {Name: "a"}},
	} {
		require.Error(t, extract(filepath.Join(parent, "new"), archiveOf(t, headers...)), name)
		left, err := os.ReadDir(parent)
		require.NoError(t, err)
		require.Empty(t, left, name)
	}
}

func TestABrokenDownloadLeavesNothing(t *testing.T) {
	dir, broken := filepath.Join(t.TempDir(), "new"), errors.New("broken")
	require.ErrorIs(t, extract(dir, io.MultiReader(archiveOf(t, tar.Header{Name: "a"}), iotest.ErrReader(broken))), broken)
	require.NoDirExists(t, dir)
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, extract(dir, archiveOf(t, tar.Header{Name: "a"})))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte("mine"), 0o644))
	require.ErrorContains(t, extract(dir, archiveOf(t, tar.Header{Name: "a"})), "not empty")
	kept, err := os.ReadFile(filepath.Join(dir, "a"))
	require.NoError(t, err)
	require.Equal(t, "mine", string(kept))
}
