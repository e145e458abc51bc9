package remoting

import (
	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/proto"

	"github.com/reins-dev/reins/internal/problem"
)

// framingBytes is more than the tags, lengths and indexes of one message in a batch.
const framingBytes = 96

// address is a PID by value.
type address struct{ host, id string }

// outgoing is a message that is already encoded, so its sender may go on using the original.
type outgoing struct {
	typeName                     string
	data                         []byte
	target, sender               address
	targetRequest, senderRequest uint32
}

func encode(target, sender *actor.PID, body proto.Message) (outgoing, error) {
	name := proto.MessageName(body)
	if target == nil || name == "" || isSystem(name) {
		return outgoing{}, problem.Invalid.Errorf("a message needs a target, and a body that is no system message")
	}
	data, err := proto.Marshal(body)
	m := outgoing{
		typeName: string(name), data: data,
		target: address{target.Address, target.Id}, targetRequest: target.RequestId,
		sender: address{sender.GetAddress(), sender.GetId()}, senderRequest: sender.GetRequestId(),
	}
	if err == nil && m.size() > MaxMessageBytes {
		err = problem.Invalid.Errorf("a %s of %d bytes is over the limit of %d; ask for less at a time", name, m.size(), MaxMessageBytes)
	}
	return m, err
}

// size is at least what the message adds to a batch.
func (m *outgoing) size() int {
	return framingBytes + len(m.typeName) + len(m.data) + len(m.target.host) + len(m.target.id) + len(m.sender.host) + len(m.sender.id)
}

// pack makes a batch of as many messages as fit in one, and returns the rest.
func pack(messages []outgoing) (*remote.RemoteMessage, []outgoing) {
	count := 0
	for room := MaxMessageBytes; count < len(messages) && messages[count].size() <= room; count++ {
		room -= messages[count].size()
	}
	batch := &remote.MessageBatch{Envelopes: make([]*remote.MessageEnvelope, count)}
	envelopes := make([]remote.MessageEnvelope, count)
	types, targets, senders := map[string]int32{}, map[address]int32{}, map[address]int32{}
	for i := range envelopes {
		m, envelope := &messages[i], &envelopes[i]
		envelope.MessageData, envelope.TargetRequestId, envelope.SenderRequestId = m.data, m.targetRequest, m.senderRequest
		envelope.TypeId = intern(types, &batch.TypeNames, m.typeName, func(name string) string { return name })
		envelope.Target = intern(targets, &batch.Targets, m.target, address.pid)
		if m.sender != (address{}) {
			envelope.Sender = 1 + intern(senders, &batch.Senders, m.sender, address.pid)
		}
		batch.Envelopes[i] = envelope
	}
	return &remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: batch}}, messages[count:]
}

func (a address) pid() *actor.PID { return actor.NewPID(a.host, a.id) }

// intern returns key's index in one of a batch's lists, adding it if it is new.
func intern[K comparable, V any](indexes map[K]int32, list *[]V, key K, value func(K) V) int32 {
	index, ok := indexes[key]
	if !ok {
		index = int32(len(*list))
		indexes[key] = index
		*list = append(*list, value(key))
	}
	return index
}
