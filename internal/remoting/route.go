package remoting

import (
	"context"
	"maps"
	"net"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
)

// MaxLinks bounds the peers that one actor system sends to at a time. Past it, messages to further peers are dropped.
const MaxLinks = 4096

// Route makes the system's address self, and sends messages for PIDs of any other address through a Link to it,
// until ctx ends. System messages and what is not Protobuf are dropped. Call it before any actor is spawned.
func Route(ctx context.Context, system *actor.ActorSystem, self string, dial func(ctx context.Context, address string) (net.Conn, error)) {
	r := &router{links: map[string]*Link{}, open: func(address string) *Link {
		return NewLink(ctx, self, func(ctx context.Context) (net.Conn, error) { return dial(ctx, address) })
	}}
	system.ProcessRegistry.Address = self
	system.ProcessRegistry.RegisterAddressResolver(func(*actor.PID) (actor.Process, bool) { return r, true })
}

// router is the actor.Process of every remote PID.
type router struct {
	open  func(address string) *Link
	mu    sync.Mutex
	links map[string]*Link
}

func (r *router) SendUserMessage(pid *actor.PID, message any) {
	_, message, sender := actor.UnwrapEnvelope(message)
	if body, ok := message.(proto.Message); ok {
		if link := r.link(pid.Address); link != nil {
			link.Send(pid, sender, body)
		}
	}
}

func (*router) SendSystemMessage(*actor.PID, any) {}

func (*router) Stop(*actor.PID) {}

func (r *router) link(address string) *Link {
	r.mu.Lock()
	defer r.mu.Unlock()
	if link := r.links[address]; link != nil {
		return link
	}
	if len(r.links) == MaxLinks {
		maps.DeleteFunc(r.links, func(_ string, link *Link) bool { return link.idle() })
	}
	if len(r.links) < MaxLinks {
		r.links[address] = r.open(address)
	}
	return r.links[address]
}
