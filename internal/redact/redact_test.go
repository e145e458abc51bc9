package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/redact"
)

const secret = "s3cr\"et/<key>?\n~~~"

func TestEveryFormIsMasked(t *testing.T) {
	r := redact.New(secret)
	quoted, err := json.Marshal(secret)
	require.NoError(t, err)
	for _, form := range []string{
		secret, url.QueryEscape(secret), string(quoted[1 : len(quoted)-1]), `s3cr\"et/<key>?\n~~~`, `s3cr\"et\/<key>?\n~~~`,
		base64.StdEncoding.EncodeToString([]byte(secret)), base64.URLEncoding.EncodeToString([]byte(secret)),
	} {
		require.Equal(t, "a [REDACTED] b", r.String("a "+form+" b"))
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		require.Regexp(t, `^.{0,6}\[REDACTED].{0,8}$`, r.String(base64.StdEncoding.EncodeToString([]byte(user+secret+"!"))))
	}
}

func TestOverlappingSecretsLeaveNothingBehind(t *testing.T) {
	require.Equal(t, "<[REDACTED]>", redact.New("abcdef", "efghij", "bcde").String("<abcdefghij>"))
}

func TestTooShortSecretsAreLeftAlone(t *testing.T) {
	require.Equal(t, "a cat", redact.New("", "a", "cat").String("a cat"))
}

func TestWriterHoldsBackOnlyWhatCouldBecomeASecret(t *testing.T) {
	var out strings.Builder
	w := redact.New("hunter22").Writer(&out)
	for _, step := range [][2]string{
		{"one\n", "one\n"}, {"a hun", "a "}, {"ter22", "[REDACTED]"}, {" hunt", " "}, {"s", "hunts"}, {"hunter", ""},
	} {
		out.Reset()
		_, err := w.Write([]byte(step[0]))
		require.NoError(t, err)
		require.Equal(t, step[1], out.String())
	}
	require.NoError(t, w.Close())
	require.Equal(t, "hunter", out.String())
}

func FuzzWriterEqualsString(f *testing.F) {
	f.Add("abab", "ababc", "xabababcabab", uint8(0))
	f.Add("aaaa", "", "aaaaaaa aaa", uint8(2))
	f.Fuzz(func(t *testing.T, first, second, text string, size uint8) {
		r := redact.New(first, second)
		var out strings.Builder
		w := r.Writer(&out)
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			_, err := w.Write(piece)
			require.NoError(t, err)
		}
		require.NoError(t, w.Close())
		require.Equal(t, r.String(text), out.String())
		for kept := range strings.SplitSeq(out.String(), redact.Mask) {
			require.False(t, len(first) >= redact.MinSecretBytes && strings.Contains(kept, first))
		}
	})
}
