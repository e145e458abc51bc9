package evidence_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/harness/evidence"
	"github.com/reins-dev/reins/internal/redact"
)

func open(t *testing.T, dir string, secrets ...string) *evidence.Folder {
	folder, err := evidence.Open(dir, redact.New(secrets...))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, folder.Close()) })
	return folder
}

func activity(t *testing.T, dir string) (all []*reinsv1.Activity) {
	reader := evidence.Reader{Dir: dir}
	for {
		batch, err := reader.Read()
		require.NoError(t, err)
		if len(batch) == 0 {
			return all
		}
		all = append(all, batch...)
	}
}

func TestTotalsAndPhasesGetThroughAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		folder := open(t, dir)
		for range 2 * evidence.MaxPerKind {
			folder.Record(evidence.KindModel, "a request")
		}
		folder.Count(7, 3)
		time.Sleep(time.Second)
		folder.Record(evidence.KindModel, "a later request")
		folder.Phase(evidence.PhaseValidate, "validating")
		folder.Record(evidence.KindModel, "counted afresh")

		past := activity(t, dir)[evidence.MaxPerKind:]
		require.Len(t, past, 4)
		require.Contains(t, past[0].Text, "truncated")
		require.EqualValues(t, 7, past[1].CostMicroUsd)
	})
}

func TestALogKeepsItsStartAndEndAndSaysWhatItLeftOut(t *testing.T) {
	const cut = "\n[reins: truncated after 4 bytes; the end follows]\n"
	for written, want := range map[string]string{"abcd": "abcd", "abcdef": "abcd" + cut + "ef"} {
		dir := t.TempDir()
		log, err := open(t, dir).Log("a.log", 4)
		require.NoError(t, err)
		stream := log.Stream()
		for _, letter := range written {
			fmt.Fprintf(stream, "%c", letter)
		}
		require.NoError(t, log.Close())
		got, err := os.ReadFile(filepath.Join(dir, "a.log"))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}

func TestAShortSecretSpoilsNoNameOrHash(t *testing.T) {
	dir := t.TempDir()
	folder := open(t, dir, "json", "1234")
	tree := strings.Repeat("1234", 10)
	require.NoError(t, folder.Write("changes.json", &reinsv1.Changes{Tree: tree, Files: []*reinsv1.FileChange{{Path: "pin-1234", Insertions: 1234}}}))
	_, err := folder.Seal(&reinsv1.Manifest{})
	require.NoError(t, err)
	for name, wanted := range map[string][]string{"changes.json": {tree, "pin-" + redact.Mask, ": 1234,"}, "manifest.json": {"changes.json"}} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		for _, want := range wanted {
			require.Contains(t, string(data), want)
		}
	}
}

// FuzzOutput checks that whatever a command prints, and however it is split, the activity is valid and holds no secret.
func FuzzOutput(f *testing.F) {
	f.Add("one\r\ntwo sec", "ret\n\xff\x00")
	f.Add(strings.Repeat("é", 2046)+"sec", "ret, cut here")
	f.Fuzz(func(t *testing.T, first, second string) {
		dir := t.TempDir()
		log, err := open(t, dir, "secret").Log("a.log", 64)
		require.NoError(t, err)
		output := log.Output()
		for _, part := range []string{first, second} {
			_, err := io.WriteString(output, part)
			require.NoError(t, err)
		}
		require.NoError(t, log.Close())
		for _, line := range activity(t, dir) {
			require.NoError(t, contracts.Validate(line))
			require.NotContains(t, line.Text, "secret")
		}
	})
}
