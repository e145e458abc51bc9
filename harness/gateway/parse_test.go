package gateway

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	startEvent = `data: {"type":"message_start","message":{"usage":{"input_tokens":10,"output_tokens":1,"cache_creation_input_tokens":7,` +
		`"cache_creation":{"ephemeral_1h_input_tokens":3}}}}` + "\n\n"
	deltaEvent = `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},` + "\ndata:" + `"usage":{"input_tokens":0,"output_tokens":20}}` + "\n\n"
	stopEvent  = ": a comment\nevent: message_stop\n" + `data: {"type":"message_stop"}` + "\n\n"
)

func metered(answer []byte, streamed, whole bool, pieceBytes int) report {
	m := meter{streamed: streamed}
	for piece := range slices.Chunk(answer, pieceBytes) {
		m.feed(piece)
	}
	return m.end(whole)
}

func TestMeterTrustsOnlyFinalUsage(t *testing.T) {
	all := startEvent + deltaEvent + stopEvent
	for stream, measured := range map[string]bool{
		all:                                   true,
		strings.ReplaceAll(all, "\n", "\r\n"): true,
		strings.ReplaceAll(all, "\n", "\r"):   true,
		startEvent + deltaEvent:               true,
		startEvent:                            false,
		startEvent + stopEvent:                false,
		startEvent + deltaEvent[:len(deltaEvent)-5]: false,
		strings.Replace(all, ":20", ":-20", 1):      false,
		strings.Replace(all, ":20", ":1e300", 1):    false,
		strings.Replace(all, ":20", `:"20"`, 1):     false,
	} {
		got := metered([]byte(stream), true, true, 1)
		require.Equal(t, measured, got.measured, stream)
		if measured {
			require.Equal(t, Usage{Input: 10, CacheWrite: 4, CacheWrite1h: 3, Output: 20}, got.usage)
		}
	}
}

func TestCountBelowKnownUsageIsIgnored(t *testing.T) {
	known := bound{atLeast: 5000, atMost: 9000}
	require.Equal(t, known, known.tighten(1000))
	require.EqualValues(t, 6376, known.tighten(6000).atMost)
}

func TestKnownUsageAppliesOnlyToTheSamePrefix(t *testing.T) {
	const earlier = `{"model":"m","max_tokens":9,"system":"s","messages":[{"role":"user","content":"a"}]}`
	parse := func(old, now string) *request {
		r, err := parseMessages([]byte(strings.Replace(earlier, old, now, 1)), "")
		require.NoError(t, err)
		return r
	}
	known := prefixes{}
	known.remember(parse("", ""), 77)
	require.EqualValues(t, 77, known.bound(parse(`}]}`, `},{"role":"assistant","content":"b"}]}`)).atLeast)
	require.EqualValues(t, 77, known.bound(parse(`9`, `8`)).atLeast)
	for _, changed := range []string{`"m"`, `"s"`, `"a"`} {
		require.Zero(t, known.bound(parse(changed, `"other"`)).atLeast)
	}
}

func FuzzMeter(f *testing.F) {
	f.Add([]byte(startEvent+deltaEvent+stopEvent), true, uint8(3))
	f.Add([]byte("data: {\"type\":\"error\",\"error\":{\"type\":\"x\"}}\r\n\r\n"), true, uint8(0))
	f.Add([]byte(`{"stop_reason":"max_tokens","usage":{"input_tokens":1e9,"output_tokens":2.5}}`), false, uint8(9))
	f.Fuzz(func(t *testing.T, answer []byte, streamed bool, size uint8) {
		got := metered(answer, streamed, size%2 == 0, int(size)+1)
		require.Equal(t, metered(answer, streamed, size%2 == 0, len(answer)+1), got, "how bytes arrive makes no difference")
		require.GreaterOrEqual(t, Price{Input: MaxPrice, Output: MaxPrice}.cost(got.usage), nanoUSD(0))
		require.True(t, got.finished || !got.measured)
	})
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"model":"m","max\u005ftokens":9000,"thinking":{"budget_tokens":8999},"messages":[{"content":"hi"}]}`))
	f.Add([]byte(`{"model":"m","max_tokens":4000,"tools":[1,{"type":"bash_1"}],"messages":[null,{"content":[7,{"source":{"content":"x"}}]}]}`))
	f.Add([]byte(`{"model":"m","model":"n"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		parsed, err := parseMessages(body, "")
		if err != nil {
			return
		}
		require.True(t, json.Valid(body))
		require.True(t, json.Valid(countBody(body)))
		if parsed.minOutput >= parsed.maxOutput {
			return
		}
		lowered, err := lowerOutput(body, parsed.minOutput)
		require.NoError(t, err)
		again, err := parseMessages(lowered, "")
		require.NoError(t, err)
		require.Equal(t, parsed.minOutput, again.maxOutput)
		require.Equal(t, parsed.parts, again.parts, "lowering leaves the input alone")
		require.Less(t, gjson.GetBytes(lowered, "thinking.budget_tokens").Int(), again.maxOutput)
	})
}
