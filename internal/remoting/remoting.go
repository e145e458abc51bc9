// Package remoting speaks protoactor's remoting protocol, with the gRPC service and messages of its remote package.
// It stands in for remote.Start, which opens its own listener, trusts every peer, panics on bad input and queues
// without bound. Connections reach it already secured.
package remoting

import (
	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// MaxBatchBytes is gRPC's default limit on what it receives, and so the limit of a stock peer.
	MaxBatchBytes = 4 << 20
	// MaxMessageBytes bounds a message with its PIDs and the name of its type.
	MaxMessageBytes = MaxBatchBytes - 1<<10

	protobufSerializer = 0
)

// Message is one message from a peer.
type Message struct {
	// Target is the ID of the PID that it was sent to. The PID's address is ignored: nothing is relayed.
	Target string
	// Sender is as the peer claims it, and may be nil. Messages may share it, so do not change it.
	Sender *actor.PID
	Body   proto.Message
}

// Peer says what one connection may send, and takes it. Handle and Refused are called one at a time, in order.
// While one runs the connection waits, and Serve does not return.
type Peer struct {
	// Types are the messages that are accepted. All others are refused before they are decoded.
	Types []protoreflect.MessageType
	// Handle closes the stream by returning an error.
	Handle func(Message) error
	// Refused is told of a message of another type, or one that does not decode; its Body is nil.
	// If Refused is nil, such a message closes the stream.
	Refused func(m Message, cause error)
	// Closed, if set, is called once when the connection has closed. Handle may still be running.
	Closed func()
}

// isSystem covers all of protoactor's own messages: PoisonPill and Touch act on an actor just as Stop and Watch do.
func isSystem(name protoreflect.FullName) bool { return name.Parent() == "actor" }
