package adapter

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// eachLine calls visit for each line of r, cut to limit bytes. The line is valid only during the call.
// It reads on however long a line is, because an agent whose output is not read would hang.
func eachLine(r io.Reader, limit int, visit func(line []byte)) error {
	reader := bufio.NewReaderSize(r, 64<<10)
	var line []byte
	for {
		piece, err := reader.ReadSlice('\n')
		line = append(line, piece[:min(len(piece), limit-len(line))]...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > 0 {
			visit(bytes.TrimRight(line, "\r\n"))
		}
		line = line[:0]
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
