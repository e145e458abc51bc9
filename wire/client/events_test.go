package client_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"testing"

	"connectrpc.com/connect"
	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts"
	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/wire/client"
)

// twoEvents sends two events on each connection, and then drops it or holds it open.
func twoEvents(hold bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			_ = connect.NewErrorWriter().Write(w, r, connect.NewError(connect.CodeUnauthenticated, errors.New("unknown token")))
			return
		}
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer conn.Close()
		after, _ := strconv.ParseUint(r.FormValue("after"), 10, 64)
		for i := range uint64(2) {
			data, _ := contracts.JSON(&reinsv1.Event{Sequence: after + i + 1, Project: r.FormValue("project")})
			_ = conn.WriteMessage(websocket.TextMessage, data)
		}
		if hold {
			_, _, _ = conn.ReadMessage()
		}
	}
}

func TestEventsResumeWithNoGapOrRepeat(t *testing.T) {
	var sequences []uint64
	for event, err := range client.New(serve(t, twoEvents(false)), "secret").Events(t.Context(), client.EventOptions{After: 10, Project: "a&b"}) {
		require.NoError(t, err)
		require.Equal(t, "a&b", event.Project)
		if sequences = append(sequences, event.Sequence); len(sequences) == 5 {
			break
		}
	}
	require.Equal(t, []uint64{11, 12, 13, 14, 15}, sequences)
}

func TestEventsEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range client.New(serve(t, twoEvents(true)), "secret").Events(ctx, client.EventOptions{}) {
		cancel()
	}
	require.ErrorIs(t, last, context.Canceled)
}

func TestEventsReportARefusedToken(t *testing.T) {
	var errs []error
	for _, err := range client.New(serve(t, twoEvents(false)), "wrong").Events(t.Context(), client.EventOptions{}) {
		errs = append(errs, client.Problem(err))
	}
	require.Len(t, errs, 1)
	require.EqualError(t, errs[0], "unknown token")
	require.Equal(t, problem.Unauthenticated, problem.KindOf(errs[0]))
}
