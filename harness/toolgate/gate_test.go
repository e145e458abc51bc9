package toolgate_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reins-dev/reins/harness/toolgate"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func hook(t *testing.T, url, input string) (decision string, err error) {
	var out strings.Builder
	err = toolgate.Hook(t.Context(), url, strings.NewReader(input), &out)
	return gjson.Get(out.String(), "hookSpecificOutput.permissionDecision").Str, err
}

func call(id, command string) string {
	return fmt.Sprintf(`{"tool_use_id":%q,"tool_name":"Bash","tool_input":{"command":%q}}`, id, command)
}

func TestExactlyTheLimitIsAllowedAndTheRunStopsOnce(t *testing.T) {
	var (
		heard   = make(chan toolgate.Call, 20)
		stops   = make(chan string, 20)
		allowed atomic.Int32
		agents  sync.WaitGroup
	)
	gate := toolgate.New(toolgate.Options{Limit: 5, OnCall: func(c toolgate.Call) { heard <- c }, OnStop: func(m string) { stops <- m }})
	url := serve(t, gate)
	for range 20 {
		agents.Go(func() {
			if decision, _ := hook(t, url, call("the-same-id", "ls")); decision == "allow" {
				allowed.Add(1)
			}
		})
	}
	agents.Wait()
	require.EqualValues(t, 5, allowed.Load())
	require.EqualValues(t, 5, gate.Calls())
	require.Len(t, heard, 20)
	require.Equal(t, toolgate.Call{ID: "the-same-id", Tool: "Bash", Input: []byte(`{"command":"ls"}`), Allowed: true, Calls: 1}, <-heard)
	require.Len(t, stops, 1)
	require.Contains(t, <-stops, "--max-tool-calls")
}

func TestGateRemembersWhatItDecided(t *testing.T) {
	gate := toolgate.New(toolgate.Options{})
	decision, err := hook(t, serve(t, gate), call("big", strings.Repeat("x", 5<<20)))
	require.NoError(t, err)
	require.Equal(t, "allow", decision)
	require.True(t, gate.Decided("big"))
	require.False(t, gate.Decided("another"))
}

func TestHookFailsClosed(t *testing.T) {
	gate := toolgate.New(toolgate.Options{})
	working := serve(t, gate)
	answering := func(handler http.HandlerFunc) string { return serve(t, handler) }
	for name, c := range map[string][2]string{
		"broken input": {working, "{"},
		"no ID":        {working, call("", "ls")},
		"long ID":      {working, call(strings.Repeat("x", 300), "ls")},
		"no address":   {"", call("a", "ls")},
		"no answer":    {answering(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), call("a", "ls")},
		"empty answer": {answering(func(http.ResponseWriter, *http.Request) {}), call("a", "ls")},
		"redirect":     {serve(t, http.RedirectHandler(working, http.StatusTemporaryRedirect)), call("a", "ls")},
	} {
		decision, err := hook(t, c[0], c[1])
		require.Error(t, err, name)
		require.Equal(t, "deny", decision, name)
	}
	require.Zero(t, gate.Calls())
}

func TestTheLeaseIsAskedOnEveryCall(t *testing.T) {
	var lapsed atomic.Bool
	gate := toolgate.New(toolgate.Options{
		Lease: func() error {
			if lapsed.Load() {
				return errors.New("lapsed")
			}
			return nil
		},
		OnStop: func(string) { t.Error("a lapsed lease is no spent budget") },
	})
	url := serve(t, gate)
	for _, want := range []string{"allow", "deny"} {
		decision, err := hook(t, url, call(want, "ls"))
		require.NoError(t, err)
		require.Equal(t, want, decision)
		require.True(t, gate.Decided(want))
		lapsed.Store(true)
	}
	require.EqualValues(t, 1, gate.Calls())
}
