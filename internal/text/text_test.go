package text_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/text"
)

func TestWhatWouldDriveATerminalIsSpeltOut(t *testing.T) {
	require.Equal(t, "a\\x1b[2J\\r\\u202eé\t\n", text.Visible("a\x1b[2J\r\u202eé\t\n"))
	require.Equal(t, "a b", text.Line(" a\r\n\tb "))
	require.Equal(t, "é…", text.Head("éééé", 6))
	require.Equal(t, "…é", text.Tail("éééé", 6))
}

func FuzzTextIsValidAndFits(f *testing.F) {
	f.Add("日本語\xff\x1b and more")
	f.Fuzz(func(t *testing.T, s string) {
		for _, cut := range []string{text.Head(s, 8), text.Tail(s, 8)} {
			require.True(t, utf8.ValidString(cut) && len(cut) <= 8)
		}
		require.True(t, utf8.ValidString(text.Visible(s)) && !strings.ContainsAny(text.Visible(s), "\x1b\r\u009b"))
	})
}
