package remoting_test

import (
	"errors"
	"net"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/reins-dev/reins/internal/remoting"
)

func admitAll(peer remoting.Peer) func(net.Conn) (remoting.Peer, error) {
	return func(net.Conn) (remoting.Peer, error) { return peer, nil }
}

func rawClient(t *testing.T, address string) remote.RemotingClient {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return remote.NewRemotingClient(conn)
}

// sendRaw returns how the stream ends.
func sendRaw(t *testing.T, address string, envelopes ...*remote.MessageEnvelope) error {
	stream, err := rawClient(t, address).Receive(t.Context())
	if err != nil {
		return err
	}
	_ = stream.Send(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: &remote.MessageBatch{
		TypeNames: []string{"google.protobuf.StringValue", "no.Such", "google.protobuf.BoolValue", "actor.Stop", "actor.PoisonPill"},
		Targets:   []*actor.PID{someone}, Senders: []*actor.PID{someone}, Envelopes: envelopes,
	}}}) // Recv has the cause of a failure
	_ = stream.CloseSend()
	_, err = stream.Recv()
	return err
}

var unacceptable = map[string]*remote.MessageEnvelope{
	"an unknown type":       {TypeId: 1, Sender: 1},
	"an unlisted type":      {TypeId: 2, Sender: 1},
	"Stop":                  {TypeId: 3, Sender: 1},
	"PoisonPill":            {TypeId: 4, Sender: 1},
	"JSON":                  {SerializerId: 1, Sender: 1},
	"an unknown serializer": {SerializerId: -9, Sender: 1},
	"a damaged body":        {MessageData: []byte{0xff}, Sender: 1},
}

func TestBadInputClosesOnlyItsOwnStream(t *testing.T) {
	leavesNothing(t)
	handled := make(chan remoting.Message, 99)
	address := serve(t, remoting.Peer{Handle: func(m remoting.Message) error { handled <- m; return nil }})
	for name, envelope := range unacceptable {
		require.Equal(t, codes.Aborted, status.Code(sendRaw(t, address, envelope, &remote.MessageEnvelope{})), name)
	}
	for _, envelope := range []*remote.MessageEnvelope{{TypeId: 5}, {TypeId: -1}, {Target: 1}, {Target: -1}, {Sender: 2}, {Sender: -1}} {
		require.ErrorContains(t, sendRaw(t, address, envelope), "does not list")
	}
	oversize := &remote.MessageEnvelope{MessageData: make([]byte, remoting.MaxBatchBytes)}
	require.Equal(t, codes.ResourceExhausted, status.Code(sendRaw(t, address, oversize)))
	_, err := rawClient(t, address).ListProcesses(t.Context(), &remote.ListProcessesRequest{})
	require.Equal(t, codes.Unimplemented, status.Code(err))
	_, err = rawClient(t, address).GetProcessDiagnostics(t.Context(), &remote.GetProcessDiagnosticsRequest{})
	require.Equal(t, codes.Unimplemented, status.Code(err))
	require.Empty(t, handled)

	require.EqualError(t, sendRaw(t, address, &remote.MessageEnvelope{}), "EOF")
	require.Len(t, handled, 1)
}

func TestAPeerThatHearsOfRefusalsKeepsItsStream(t *testing.T) {
	seen := make(chan remoting.Message, 2)
	address := serve(t, remoting.Peer{
		Handle:  func(m remoting.Message) error { seen <- m; return nil },
		Refused: func(m remoting.Message, _ error) { seen <- m },
	})
	for name, envelope := range unacceptable {
		require.EqualError(t, sendRaw(t, address, envelope, &remote.MessageEnvelope{}), "EOF", name)
		refused := next(t, seen)
		require.Nil(t, refused.Body, name)
		require.Equal(t, someone.Id, refused.Sender.Id)
		require.NotNil(t, next(t, seen).Body)
	}
}

func TestAnErrorFromAdmitOrHandleEndsTheStream(t *testing.T) {
	leavesNothing(t)
	closed := serveOn(t, listen(t), func(net.Conn) (remoting.Peer, error) { return remoting.Peer{}, errors.New("a stranger") })
	require.Equal(t, codes.Unavailable, status.Code(sendRaw(t, closed, &remote.MessageEnvelope{})))
	strict := serve(t, remoting.Peer{Handle: func(remoting.Message) error { return errors.New("not yours") }})
	require.ErrorContains(t, sendRaw(t, strict, &remote.MessageEnvelope{}), "not yours")
}
