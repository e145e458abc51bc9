package remoting

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/proto"
)

const (
	// MaxQueueBytes bounds what waits to be sent to one peer.
	MaxQueueBytes = 16 << 20
	// patientBytes is how long a queue SendWait will join.
	patientBytes = 256 << 10
	redialDelay  = 100 * time.Millisecond
)

// Link sends to one peer: at most once, and in order on each connection. It dials when it has something to send.
// When a dial or a connection fails, whatever was waiting is dropped, so an outage ends with no flood of stale messages.
type Link struct {
	ctx  context.Context
	self string
	dial func(context.Context) (net.Conn, error)
	wake chan struct{}

	mu          sync.Mutex
	queue       []outgoing
	queuedBytes int
	// taken, if anyone waits for room, is closed when the queue is next emptied.
	taken chan struct{}
	// running is whether run has a goroutine. It is true whenever the queue holds anything.
	running bool
}

// NewLink returns a link that lasts until ctx ends. self is the address that it introduces itself with.
// dial returns a secured connection, which must outlive the context that dial is given.
func NewLink(ctx context.Context, self string, dial func(context.Context) (net.Conn, error)) *Link {
	return &Link{ctx: ctx, self: self, dial: dial, wake: make(chan struct{}, 1)}
}

// Send never blocks. It reports false if it dropped the message: the queue is full, the link has ended, or the
// message is too large or a system message. True is no promise of delivery. sender may be nil.
func (l *Link) Send(target, sender *actor.PID, body proto.Message) bool {
	m, err := encode(target, sender, body)
	return err == nil && l.ctx.Err() == nil && l.add(m, MaxQueueBytes-m.size()) == nil
}

// SendWait is Send for a caller that goes at the peer's pace: it waits until the queue is short.
func (l *Link) SendWait(ctx context.Context, target, sender *actor.PID, body proto.Message) error {
	m, err := encode(target, sender, body)
	for err == nil {
		if err = l.ctx.Err(); err != nil {
			break
		}
		taken := l.add(m, patientBytes)
		if taken == nil {
			break
		}
		select {
		case <-taken:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// add queues m behind at most aheadBytes, and returns nil. If more waits, it returns what tells when to try again.
func (l *Link) add(m outgoing, aheadBytes int) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queuedBytes > aheadBytes {
		if l.taken == nil {
			l.taken = make(chan struct{})
		}
		return l.taken
	}
	l.queue = append(l.queue, m)
	l.queuedBytes += m.size()
	l.start()
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return nil
}

// Connect dials now, without waiting for a message to send.
func (l *Link) Connect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.start()
}

// start needs mu.
func (l *Link) start() {
	if !l.running {
		l.running = true
		go l.run()
	}
}

// take empties the queue, and reuses the room of what it returned before.
func (l *Link) take(spent []outgoing) []outgoing {
	clear(spent)
	l.mu.Lock()
	defer l.mu.Unlock()
	messages := l.queue
	l.queue, l.queuedBytes = spent[:0], 0
	if l.taken != nil {
		close(l.taken)
		l.taken = nil
	}
	return messages
}

// run lasts while there is a connection or something to send.
func (l *Link) run() {
	for again := true; again; {
		_ = connect(l.ctx, l.dial, l.write) // every failure has the same cure
		l.take(nil)
		select {
		case <-time.After(redialDelay):
		case <-l.ctx.Done():
		}
		l.mu.Lock()
		again = len(l.queue) > 0
		l.running = again
		l.mu.Unlock()
	}
}

// write sends the queue until the stream fails. It repeats the greeting, which every peer answers, as its keepalive:
// a gRPC client's own cannot be set under ten seconds.
func (l *Link) write(stream remote.Remoting_ReceiveClient) error {
	greeting := &remote.RemoteMessage{MessageType: &remote.RemoteMessage_ConnectRequest{ConnectRequest: &remote.ConnectRequest{
		ConnectionType: &remote.ConnectRequest_ServerConnection{ServerConnection: &remote.ServerConnection{SystemId: l.self, Address: l.self}},
	}}}
	probe := time.NewTicker(probeInterval)
	defer probe.Stop()
	ended := stream.Context().Done()
	var messages []outgoing
	err := stream.Send(greeting)
	for err == nil {
		select {
		case <-ended:
			err = stream.Context().Err()
		case <-probe.C:
			err = stream.Send(greeting)
		case <-l.wake:
			messages = l.take(messages)
			for rest := messages; len(rest) > 0 && err == nil; {
				var batch *remote.RemoteMessage
				batch, rest = pack(rest)
				err = stream.Send(batch)
			}
		}
	}
	return err
}

func (l *Link) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.running
}
