package client_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/contracts/reinsv1/reinsv1connect"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/wire/client"
)

// paused returns the address of a node that, like a stopped process, takes connections and answers nothing.
func paused(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// dead returns an address that refuses connections. Its port stays ours: it is the near end of a connection.
func dead(t *testing.T) string {
	address := paused(t)
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

// voter serves /healthz beside a handler.
func voter(t *testing.T, health http.HandlerFunc, handler http.Handler) string {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", health)
	mux.Handle("/", handler)
	return serve(t, mux)
}

func api(service reinsv1connect.ConductorServiceHandler) http.Handler {
	_, handler := reinsv1connect.NewConductorServiceHandler(service)
	return handler
}

func healthy(http.ResponseWriter, *http.Request)        {}
func silent(_ http.ResponseWriter, r *http.Request)     { <-r.Context().Done() }
func leaderless(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }

func list(addresses ...string) string { return strings.Join(addresses, ", ") }

func submit(t *testing.T, c *client.Client) error {
	_, err := c.SubmitTask(t.Context(), connect.NewRequest(&reinsv1.SubmitTaskRequest{}))
	return err
}

func TestACommandMovesOnUnderOneKeyAndTheClientStays(t *testing.T) {
	t.Parallel()
	refusing, working := &scripted{failures: []error{refusal(connect.CodeUnavailable)}}, new(scripted)
	stopped := paused(t)
	c := client.New(list(dead(t), refusing.start(t), stopped, working.start(t)), "", client.WithPatience(0))
	require.NoError(t, submit(t, c))
	require.Equal(t, refusing.seen(), working.seen())
	require.NoError(t, submit(t, c))
	require.Len(t, refusing.seen(), 1)
	require.Len(t, working.seen(), 2)
}

func TestABusyNodeIsNotLeft(t *testing.T) {
	busy, other := &scripted{failures: []error{refusal(connect.CodeResourceExhausted)}}, new(scripted)
	require.NoError(t, submit(t, client.New(list(busy.start(t), other.start(t)), "")))
	require.Empty(t, other.seen())
}

func TestANodesReasonOutranksARefusedConnection(t *testing.T) {
	minority := &scripted{failures: []error{refusal(connect.CodeUnavailable)}}
	err := submit(t, client.New(list(minority.start(t), dead(t)), "", client.WithPatience(0)))
	require.EqualError(t, client.Problem(err), "cause: cure")
}

func TestASilentNodeIsNotTriedAgainDuringAnElection(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	released := make(chan struct{})
	old := voter(t, silent, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1); <-released }))
	defer close(released)
	electing := new(scripted)
	for range 6 {
		electing.failures = append(electing.failures, refusal(connect.CodeUnavailable))
	}
	require.NoError(t, submit(t, client.New(list(old, electing.start(t)), "")))
	require.EqualValues(t, 1, asked.Load())
}

func TestAWriteWithoutAKeyGoesOnceToANodeThatIsThere(t *testing.T) {
	t.Parallel()
	working, spare := &scripted{failures: []error{errHangUp}}, new(scripted)
	stopped := paused(t)
	c := client.New(list(dead(t), stopped, voter(t, healthy, api(working)), voter(t, healthy, api(spare))), "")
	_, err := c.CreateToken(t.Context(), connect.NewRequest(&reinsv1.CreateTokenRequest{}))
	require.True(t, client.Transient(err))
	require.Len(t, working.seen(), 1)
	require.Empty(t, spare.seen())
}

// slow answers once it is released. Its activity is the next one, and then nothing.
type slow struct {
	scripted
	released chan struct{}
}

func (s *slow) WaitTask(ctx context.Context, r *connect.Request[reinsv1.WaitTaskRequest]) (*connect.Response[reinsv1.TaskResponse], error) {
	err := s.next("", r.Header())
	select {
	case <-s.released:
	case <-ctx.Done():
	}
	return connect.NewResponse(&reinsv1.TaskResponse{}), err
}

func (s *slow) StreamActivity(ctx context.Context, r *connect.Request[reinsv1.StreamActivityRequest], out *connect.ServerStream[reinsv1.StreamActivityResponse]) error {
	err := s.scripted.StreamActivity(ctx, r, out)
	<-ctx.Done()
	return err
}

func TestLongWaitsOnAHealthyNodeGoOnAndShareTheirProbes(t *testing.T) {
	t.Parallel()
	const waits, probesWanted = 50, 3
	node, other := &slow{released: make(chan struct{})}, new(scripted)
	var probes, tokens atomic.Int32
	c := client.New(list(voter(t, func(_ http.ResponseWriter, r *http.Request) {
		tokens.Add(int32(len(r.Header.Values("Authorization"))))
		if probes.Add(1) == probesWanted {
			close(node.released)
		}
	}, api(node)), other.start(t)), "secret")
	var group errgroup.Group
	for range waits {
		group.Go(func() error {
			_, err := c.WaitTask(t.Context(), connect.NewRequest(&reinsv1.WaitTaskRequest{}))
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, node.seen(), waits)
	require.Less(t, probes.Load(), int32(waits))
	require.Zero(t, tokens.Load())
}

func TestActivityResumesOnAnotherNode(t *testing.T) {
	t.Parallel()
	c := client.New(list(voter(t, silent, api(new(slow))), voter(t, leaderless, api(new(slow))), new(scripted).start(t)), "")
	var numbers []uint32
	for activity, err := range c.Activity(t.Context(), "run", 4, true) {
		require.NoError(t, err)
		numbers = append(numbers, activity.Number)
	}
	require.Equal(t, []uint32{5, 6, 7}, numbers)
}

func TestEventsResumeOnAnotherNodeEvenOneThatIsBehind(t *testing.T) {
	t.Parallel()
	stopped := paused(t)
	behind := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		after, _ := strconv.Atoi(r.FormValue("after"))
		r.Form.Set("after", strconv.Itoa(after-1))
		twoEvents(true)(w, r)
	})
	c := client.New(list(voter(t, silent, twoEvents(true)), stopped, dead(t), voter(t, healthy, behind)), "secret")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var sequences []uint64
	for event, err := range c.Events(ctx, client.EventOptions{After: 10}) {
		require.NoError(t, err)
		if sequences = append(sequences, event.Sequence); len(sequences) == 3 {
			break
		}
	}
	require.Equal(t, []uint64{11, 12, 13}, sequences)
}

func TestEveryAddressOfAListIsChecked(t *testing.T) {
	good := new(scripted).start(t)
	for _, addresses := range []string{good + ",", good + ",no-port", strings.Repeat(good+",", 32) + good} {
		require.Equal(t, problem.Invalid, problem.KindOf(client.Problem(status(t, client.New(addresses, "")))), addresses)
	}
}

func BenchmarkCall(b *testing.B) {
	server := httptest.NewServer(api(new(scripted)))
	defer server.Close()
	for name, addresses := range map[string]string{"one": server.URL, "three": list(server.URL, server.URL, server.URL)} {
		b.Run(name, func(b *testing.B) {
			c := client.New(addresses, "")
			defer c.Close()
			b.ReportAllocs()
			for b.Loop() {
				_, err := c.GetStatus(b.Context(), connect.NewRequest(&reinsv1.GetStatusRequest{}))
				require.NoError(b, err)
			}
		})
	}
}
