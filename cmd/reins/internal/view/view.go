// Package view writes tasks, runs and lists for a person. Whatever a user or an agent wrote passes through
// internal/text here, so that it cannot drive the terminal.
package view

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/reins-dev/reins/internal/text"
)

const defaultWidth = 80

// View is one output stream. A failed write is not reported: on a closed pipe the process ends by itself.
type View struct {
	Out io.Writer
	// Width returns the terminal's columns. It is nil when Out is not a terminal.
	Width func() int
	Color bool
	Now   func() time.Time
}

// New returns a view that uses color and redraws only on a terminal that allows them.
func New(out io.Writer, getenv func(string) string) *View {
	v := &View{Out: out, Now: time.Now}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		v.Color = getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
		v.Width = func() int {
			if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns
			}
			return defaultWidth
		}
	}
	return v
}

// Terminal reports whether a person is watching.
func (v *View) Terminal() bool { return v.Width != nil }

// Say writes a message, any part of which may come from outside.
func (v *View) Say(format string, args ...any) { v.line(text.Visible(fmt.Sprintf(format, args...))) }

// Done is Say for something that has succeeded.
func (v *View) Done(format string, args ...any) {
	v.line(v.mark(true), text.Visible(fmt.Sprintf(format, args...)))
}

// Warn writes something that a person should not overlook.
func (v *View) Warn(message string) { v.line(v.paint(yellow, "!"), text.Visible(message)) }

// Error writes the error that a verb ends with.
func (v *View) Error(err error) { v.line(v.paint(red, "reins:"), text.Visible(err.Error())) }

// line writes words that are safe already, with spaces between those that are not empty.
func (v *View) line(words ...string) { fmt.Fprintln(v.Out, join(" ", words...)) }

func (v *View) heading(title string) { v.line("\n" + v.paint(bold, title)) }

// quote writes outside text indented, so that none of its lines passes for one of Reins' own.
func (v *View) quote(s string) {
	for line := range strings.Lines(strings.TrimRight(s, "\r\n")) {
		v.line(v.paint(faint, "  │"), text.Visible(strings.TrimRight(line, "\r\n")))
	}
}

// A tone is the parameter of a terminal's "select graphic rendition" sequence.
type tone string

const (
	plain  tone = ""
	bold   tone = "1"
	faint  tone = "2"
	red    tone = "31"
	green  tone = "32"
	yellow tone = "33"
	cyan   tone = "36"
)

func (v *View) paint(t tone, s string) string {
	if !v.Color || t == plain || s == "" {
		return s
	}
	return "\x1b[" + string(t) + "m" + s + ansi.ResetStyle
}

func (v *View) mark(good bool) string {
	if good {
		return v.paint(green, "✓")
	}
	return v.paint(red, "✗")
}

// table aligns rows of safe cells. The last column is not padded, so it may be of any length.
func (v *View) table(indent string, rows [][]string) {
	for _, line := range align(indent, rows) {
		v.line(line)
	}
}

// list is a table under a header. On a terminal each row is cut to one line.
func (v *View) list(header []string, rows [][]string) {
	for i, name := range header {
		header[i] = v.paint(faint, name)
	}
	for _, line := range align("", append([][]string{header}, rows...)) {
		if v.Terminal() {
			line = ansi.Truncate(line, v.Width(), "…")
		}
		v.line(line)
	}
}

func align(indent string, rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
			}
		}
		lines[n] = strings.TrimRight(indent+line.String(), " ")
	}
	return lines
}
