package remoting

import (
	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/reins-dev/reins/internal/problem"
)

// reader hands one connection's batches to its peer.
type reader struct {
	peer  Peer
	types map[string]protoreflect.MessageType
}

func newReader(peer Peer) *reader {
	r := &reader{peer: peer, types: make(map[string]protoreflect.MessageType, len(peer.Types))}
	for _, accepted := range peer.Types {
		if name := accepted.Descriptor().FullName(); !isSystem(name) {
			r.types[string(name)] = accepted
		}
	}
	return r
}

// read returns an error if the stream must close. The messages before the faulty one have been handled.
func (r *reader) read(batch *remote.MessageBatch) error {
	for _, envelope := range batch.GetEnvelopes() {
		// Senders count from 1, and 0 is none.
		if !within(envelope.TypeId, len(batch.TypeNames)) || !within(envelope.Target, len(batch.Targets)) || !within(envelope.Sender, len(batch.Senders)+1) {
			return problem.Invalid.Errorf("a message names a type, target or sender that its batch does not list")
		}
		m := Message{Target: batch.Targets[envelope.Target].Id}
		if envelope.Sender > 0 {
			m.Sender = batch.Senders[envelope.Sender-1]
			if envelope.SenderRequestId != 0 {
				m.Sender = &actor.PID{Address: m.Sender.Address, Id: m.Sender.Id, RequestId: envelope.SenderRequestId}
			}
		}
		var err error
		if m.Body, err = r.decode(batch.TypeNames[envelope.TypeId], envelope); err == nil {
			err = r.peer.Handle(m)
		} else if r.peer.Refused != nil {
			r.peer.Refused(m, err)
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) decode(name string, envelope *remote.MessageEnvelope) (proto.Message, error) {
	accepted, ok := r.types[name]
	if !ok {
		return nil, problem.Invalid.Errorf("messages of type %.100q are not accepted here", name)
	}
	if envelope.SerializerId != protobufSerializer {
		return nil, problem.Invalid.Errorf("serializer %d is not accepted; send binary Protobuf, which is serializer %d", envelope.SerializerId, protobufSerializer)
	}
	body := accepted.New().Interface()
	if err := proto.Unmarshal(envelope.MessageData, body); err != nil {
		return nil, problem.Invalid.Errorf("the message is not a valid %s: %w", name, err)
	}
	return body, nil
}

func within(index int32, length int) bool { return index >= 0 && int(index) < length }
