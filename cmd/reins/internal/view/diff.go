package view

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/reins-dev/reins/internal/text"
)

// Diff copies a diff: byte for byte to a pipe or a file, and to a terminal in color, with nothing hidden.
func (v *View) Diff(diff io.Reader) error {
	if !v.Terminal() {
		_, err := io.Copy(v.Out, diff)
		return err
	}
	lines, inHunk := bufio.NewReader(diff), false
	for {
		line, err := lines.ReadString('\n')
		if line != "" {
			inHunk = strings.HasPrefix(line, "@@") || inHunk && !strings.HasPrefix(line, "diff ")
			look := bold
			if inHunk {
				look = hunkTones[line[0]]
			}
			v.line(v.paint(look, text.Visible(strings.TrimSuffix(line, "\n"))))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

var hunkTones = map[byte]tone{'@': cyan, '+': green, '-': red}
