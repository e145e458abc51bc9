// Package text makes what users and agents wrote fit to store and to show.
package text

import (
	"strconv"
	"strings"
	"unicode"
)

const ellipsis = "…"

// Head returns s as valid UTF-8 of at most limit bytes, and marks a cut.
func Head(s string, limit int) string {
	if s = strings.ToValidUTF8(s, "\uFFFD"); len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}

// Tail is Head that keeps the end.
func Tail(s string, limit int) string {
	if s = strings.ToValidUTF8(s, "\uFFFD"); len(s) <= limit {
		return s
	}
	return ellipsis + strings.ToValidUTF8(s[len(s)-limit+len(ellipsis):], "")
}

// Visible spells out the characters that would drive a terminal or reorder text. Tabs and newlines stay.
func Visible(s string) string {
	if !strings.ContainsFunc(s, hidden) {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	var out strings.Builder
	for _, r := range s {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Line is Visible on one line, with each run of white space as one space.
func Line(s string) string {
	return Visible(strings.Join(strings.Fields(s), " "))
}

func hidden(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r))
}
