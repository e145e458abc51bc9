package gateway

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// maxHeldBytes bounds what a meter holds: one event of a stream, or a whole answer that is not streamed.
const maxHeldBytes = 32 << 20

// report is what a provider's answer said about its cost, whatever API it is in.
type report struct {
	model string
	usage Usage
	// begun says that the model started to answer, and finished that it came to its end.
	begun, finished bool
	// measured says that usage is the provider's final word.
	measured bool
	// truncated says that the answer met its output limit.
	truncated bool
	// errorType and errorMessage come from an error inside a stream.
	errorType, errorMessage string
}

// meter reads the usage out of a Messages answer as its bytes pass.
type meter struct {
	streamed bool
	report   report
	// over says that the stream's last event has passed.
	over bool

	hasInput, hasOutput bool
	cacheWrites         int64 // of both lifetimes
	held, data          []byte
	afterCR, overflowed bool
}

// feed takes the next bytes of the answer.
func (m *meter) feed(p []byte) {
	for m.streamed && !m.over {
		end := bytes.IndexAny(p, "\r\n")
		if end < 0 {
			break
		}
		m.hold(p[:end])
		if p[end] == '\r' || !m.afterCR { // the second half of a CRLF ends no line
			m.line()
		}
		m.afterCR, p = p[end] == '\r', p[end+1:]
	}
	m.hold(p)
}

func (m *meter) hold(p []byte) {
	m.afterCR = m.afterCR && len(p) == 0
	m.overflowed = m.overflowed || len(m.held)+len(m.data)+len(p) > maxHeldBytes
	if !m.overflowed {
		m.held = append(m.held, p...)
	}
}

// line takes one line of a stream of server-sent events.
func (m *meter) line() {
	if data, ok := bytes.CutPrefix(m.held, []byte("data:")); ok {
		m.data = append(append(m.data, data...), '\n')
	} else if len(m.held) == 0 {
		m.event()
	}
	m.held = m.held[:0]
}

// take returns what is held as JSON, unless it is incomplete.
func (m *meter) take(data []byte) gjson.Result {
	if m.overflowed || !json.Valid(data) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(data)
}

func (m *meter) event() {
	event := m.take(m.data)
	m.data = m.data[:0]
	switch event.Get("type").Str {
	case "message_start":
		m.report.begun, m.report.model = true, event.Get("message.model").Str
		m.read(event.Get("message.usage"))
		m.hasOutput = false // this event's output count is only a placeholder
	case "message_delta":
		m.report.begun = true
		m.read(event.Get("usage"))
		m.stopped(event.Get("delta.stop_reason").Str)
	case "message_stop":
		m.report.finished, m.over = true, true
	case "error":
		m.report.errorType, m.report.errorMessage = event.Get("error.type").Str, event.Get("error.message").Str
	}
}

func (m *meter) stopped(reason string) {
	if reason != "" {
		m.report.finished, m.report.truncated = true, reason == "max_tokens"
	}
}

// read takes a usage object. Counts are running totals, and some gateways repeat them as zero, so the highest stands.
func (m *meter) read(usage gjson.Result) {
	raise := func(total *int64, path string) bool {
		count, ok := tokenCount(usage.Get(path))
		*total = max(*total, count)
		return ok
	}
	u := &m.report.usage
	m.hasInput = raise(&u.Input, "input_tokens") || m.hasInput
	m.hasOutput = raise(&u.Output, "output_tokens") || m.hasOutput
	raise(&u.CacheRead, "cache_read_input_tokens")
	raise(&m.cacheWrites, "cache_creation_input_tokens")
	raise(&u.CacheWrite, "cache_creation.ephemeral_5m_input_tokens")
	raise(&u.CacheWrite1h, "cache_creation.ephemeral_1h_input_tokens")
}

func tokenCount(value gjson.Result) (int64, bool) {
	if value.Type != gjson.Number || value.Num < 0 || value.Num > maxTokens {
		return 0, false
	}
	return int64(value.Num), true
}

// end returns the report. whole says that the answer's body came to its proper end.
func (m *meter) end(whole bool) report {
	switch {
	case !m.streamed && whole:
		message := m.take(m.held)
		m.report.model = message.Get("model").Str
		m.read(message.Get("usage"))
		m.stopped(message.Get("stop_reason").Str)
		m.report.begun, m.report.finished = true, true
	case m.streamed && whole && !m.over:
		m.line() // the last event may lack its blank line
		m.event()
	}
	r := m.report
	r.usage.CacheWrite = max(r.usage.CacheWrite, m.cacheWrites-r.usage.CacheWrite1h)
	// No request is free of tokens: a gateway that does not count sends zeros.
	r.measured = r.finished && m.hasInput && m.hasOutput && r.usage != Usage{}
	return r
}
