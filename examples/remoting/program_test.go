package main

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/remoting"
)

// program writes the protocol's batches itself, so it can also send what stock protoactor would not.
type program struct {
	t       *testing.T
	tokenID string
	config  *tls.Config
	stream  remote.Remoting_ReceiveClient
	self    *actor.PID
	inbox   chan proto.Message
	// dialed has the connections that the node has opened.
	dialed chan net.Conn
}

func (n *running) program(role pb.Token_Role) *program {
	id, dir := n.certify(role)
	authority := x509.NewCertPool()
	require.True(n.t, authority.AppendCertsFromPEM(must(os.ReadFile(filepath.Join(dir, "authority.pem")))))
	p := &program{t: n.t, tokenID: id, inbox: make(chan proto.Message, 4096), dialed: make(chan net.Conn, 9), config: &tls.Config{
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(filepath.Join(dir, "certificate.pem"), filepath.Join(dir, "key.pem")))},
		RootCAs:      authority, ServerName: voterName, ClientCAs: authority, ClientAuth: tls.RequireAndVerifyClientCert, NextProtos: []string{"h2"},
	}}
	var types []protoreflect.MessageType
	for _, m := range []proto.Message{
		&pb.Failure{}, &pb.Watching{}, &pb.Unwatched{}, &pb.Event{}, &pb.TaskResponse{}, &pb.GetTaskResponse{},
		&pb.ListTasksResponse{}, &pb.GetResultResponse{}, &pb.GetTimelineResponse{},
	} {
		types = append(types, m.ProtoReflect().Type())
	}
	listener := must(tls.Listen("tcp", "127.0.0.1:0", p.config))
	p.self = actor.NewPID(listener.Addr().String(), "me")
	ended := make(chan error, 1)
	go func() {
		ended <- remoting.Serve(n.t.Context(), listener, func(conn net.Conn) (remoting.Peer, error) {
			p.dialed <- conn
			return remoting.Peer{Types: types, Handle: func(m remoting.Message) error { p.inbox <- m.Body; return nil }}, nil
		})
	}()
	n.t.Cleanup(func() { require.NoError(n.t, <-ended) })
	p.stream = must(n.connect(p.config))
	return p
}

func (n *running) connect(config *tls.Config) (remote.Remoting_ReceiveClient, error) {
	conn := must(grpc.NewClient(n.actors, grpc.WithTransportCredentials(credentials.NewTLS(config))))
	n.t.Cleanup(func() { _ = conn.Close() })
	return remote.NewRemotingClient(conn).Receive(n.t.Context())
}

func (p *program) sendRaw(target, typeName string, data []byte) {
	require.NoError(p.t, p.stream.Send(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: &remote.MessageBatch{
		TypeNames: []string{typeName}, Targets: []*actor.PID{{Id: target}}, Senders: []*actor.PID{p.self},
		Envelopes: []*remote.MessageEnvelope{{MessageData: data, Sender: 1}},
	}}}))
}

func (p *program) send(target string, body proto.Message) {
	p.sendRaw(target, string(proto.MessageName(body)), must(proto.Marshal(body)))
}

func expect[M proto.Message](p *program) (m M) {
	p.t.Helper()
	select {
	case got := <-p.inbox:
		require.IsType(p.t, m, got, "%v", got)
		return got.(M)
	case <-time.After(patience):
		p.t.Fatalf("no %T arrived", m)
		return m
	}
}

func (p *program) refused(code, target string, body proto.Message) {
	p.t.Helper()
	p.send(target, body)
	failure := expect[*pb.Failure](p)
	require.Equal(p.t, code, failure.Code, "%T to %s: %s", body, target, failure.Message)
	require.Equal(p.t, target, failure.Target)
}

func (p *program) closedWith(reason string) {
	p.t.Helper()
	_, err := p.stream.Recv()
	require.ErrorContains(p.t, err, reason)
}
