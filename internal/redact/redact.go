// Package redact masks known secrets in text and in streams.
package redact

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "[REDACTED]"

// MinSecretBytes is the shortest secret that is masked. A shorter one occurs all over ordinary text.
const MinSecretBytes = 4

// Redactor masks a fixed set of secrets, as written and in their JSON, URL and base64 forms.
// It is safe for concurrent use.
type Redactor struct {
	forms [][]byte
}

// New returns a Redactor for these secrets.
func New(secrets ...string) *Redactor {
	var all []string
	for _, secret := range secrets {
		if len(secret) >= MinSecretBytes {
			all = append(all, forms(secret)...)
		}
	}
	slices.Sort(all)
	r := &Redactor{}
	for _, form := range slices.Compact(all) {
		r.forms = append(r.forms, []byte(form))
	}
	return r
}

// String returns s with every secret masked. Secrets that overlap share one mask.
func (r *Redactor) String(s string) string {
	var out strings.Builder
	w := writer{redactor: r, out: &out, held: []byte(s)}
	_ = w.Close() // a strings.Builder cannot fail
	return out.String()
}

// Writer returns a writer that masks what passes through it to out, however it is split over writes.
// It holds back only an ending that could still become a secret. Close writes that, and leaves out open.
// The writer is for one goroutine at a time.
func (r *Redactor) Writer(out io.Writer) io.WriteCloser {
	return &writer{redactor: r, out: out}
}

type span struct{ start, end int }

// find returns, in order, every occurrence of a form that starts before cut.
func (r *Redactor) find(data []byte, cut int) []span {
	var spans []span
	for _, form := range r.forms {
		for from := 0; ; {
			i := bytes.Index(data[from:], form)
			if i < 0 || from+i >= cut {
				break
			}
			spans = append(spans, span{from + i, from + i + len(form)})
			from += i + 1
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// undecided returns where the longest ending of data that is an unfinished form starts.
func (r *Redactor) undecided(data []byte) int {
	cut := len(data)
	for _, form := range r.forms {
		for i := max(0, len(data)-len(form)+1); i < cut; i++ {
			if data[i] == form[0] && bytes.HasPrefix(form, data[i:]) {
				cut = i
			}
		}
	}
	return cut
}

type writer struct {
	redactor *Redactor
	out      io.Writer
	held     []byte
	masked   int // how many leading bytes of held the last mask already stands for
}

func (w *writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	if err := w.release(w.redactor.undecided(w.held)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.release(len(w.held)) }

// release writes held[:cut]. No unfinished form starts there, so later bytes cannot change the result.
func (w *writer) release(cut int) error {
	clean, done := make([]byte, 0, cut), w.masked
	for _, secret := range w.redactor.find(w.held, cut) {
		if secret.start >= done {
			clean = append(append(clean, w.held[done:secret.start]...), Mask...)
		}
		done = max(done, secret.end)
	}
	if done < cut {
		clean = append(clean, w.held[done:cut]...)
	}
	w.masked = max(0, done-cut)
	w.held = append(w.held[:0], w.held[cut:]...)
	if len(clean) == 0 {
		return nil
	}
	_, err := w.out.Write(clean)
	return err
}
