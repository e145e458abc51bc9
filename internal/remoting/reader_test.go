package remoting

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func FuzzReaderHandsOverOnlyListedTypes(f *testing.F) {
	good, err := encode(actor.NewPID("there", "a"), &actor.PID{Address: "here", Id: "b", RequestId: 3}, wrapperspb.String("text"))
	require.NoError(f, err)
	packed, _ := pack([]outgoing{good, {typeName: "actor.Stop"}, {typeName: good.typeName, data: []byte{0xff}}})
	for _, seed := range []*remote.MessageBatch{packed.GetMessageBatch(), {Envelopes: []*remote.MessageEnvelope{{TypeId: -1, Sender: 9}}}} {
		data, err := proto.Marshal(seed)
		require.NoError(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		batch := new(remote.MessageBatch)
		if proto.Unmarshal(data, batch) != nil {
			return // gRPC refuses it
		}
		seen := 0
		err := newReader(Peer{
			Types: []protoreflect.MessageType{new(wrapperspb.StringValue).ProtoReflect().Type(), new(actor.Stop).ProtoReflect().Type()},
			Handle: func(m Message) error {
				seen++
				require.IsType(t, &wrapperspb.StringValue{}, m.Body)
				return nil
			},
			Refused: func(m Message, cause error) {
				seen++
				require.Nil(t, m.Body)
				require.Error(t, cause)
			},
		}).read(batch)
		require.Equal(t, err == nil, seen == len(batch.Envelopes), "no message is skipped in silence")
	})
}
