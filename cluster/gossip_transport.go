package cluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A gossip connection's first byte says which of memberlist's two kinds of traffic it carries.
const (
	gossipPackets byte = 'p'
	gossipStream  byte = 's'

	queuedPackets  = 64
	maxPacketBytes = 64 << 10
	// packetConnLife bounds how long packets can go into a connection that a partition has stalled.
	packetConnLife = 10 * time.Second
)

// gossipAddress stands in where memberlist wants an IP address. Nodes are reached by name.
var gossipAddress = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

// gossipTransport carries memberlist over the cluster port, in place of UDP with a shared key. So there is one
// port to open, and a removed node's certificate stops its gossip too.
type gossipTransport struct {
	self    *Self
	packets chan *memberlist.Packet
	streams chan net.Conn
	queues  sync.Map // node ID → chan []byte
}

func newGossipTransport(self *Self) *gossipTransport {
	t := &gossipTransport{self: self, packets: make(chan *memberlist.Packet), streams: make(chan net.Conn)}
	self.background.Go(func() {
		for {
			select {
			case conn := <-self.inboxes[protocolGossip].conns:
				self.background.Go(func() { t.receive(conn) })
			case <-self.ctx.Done():
				return
			}
		}
	})
	return t
}

func (t *gossipTransport) receive(conn net.Conn) {
	ctx := t.self.ctx
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer keep()
	var kind [1]byte
	_ = conn.SetReadDeadline(time.Now().Add(2 * packetConnLife))
	if _, err := io.ReadFull(conn, kind[:]); err == nil && kind[0] == gossipStream {
		select {
		case t.streams <- conn:
			return
		case <-ctx.Done():
		}
	}
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		var packet wrapperspb.BytesValue
		if (protodelim.UnmarshalOptions{MaxSize: maxPacketBytes}).UnmarshalFrom(in, &packet) != nil {
			return
		}
		select {
		case t.packets <- &memberlist.Packet{Buf: packet.Value, From: gossipAddress, Timestamp: time.Now()}:
		case <-ctx.Done():
			return
		}
	}
}

// WriteToAddress drops a packet that cannot be sent, as UDP would.
func (t *gossipTransport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	queue, known := t.queues.LoadOrStore(to.Name, make(chan []byte, queuedPackets))
	if !known {
		go t.send(to.Name, queue.(chan []byte))
	}
	select {
	case queue.(chan []byte) <- append([]byte(nil), packet...):
	default:
	}
	return time.Now(), nil
}

// send writes a node's packets to one connection, for as long as that lives.
func (t *gossipTransport) send(id string, queue chan []byte) {
	defer t.queues.Delete(id)
	ctx, cancel := context.WithTimeout(t.self.ctx, packetConnLife)
	defer cancel()
	conn, err := t.open(ctx, id, gossipPackets)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	for out := bufio.NewWriter(conn); err == nil; {
		select {
		case packet := <-queue:
			_, err = protodelim.MarshalTo(out, wrapperspb.Bytes(packet))
			err = errors.Join(err, out.Flush())
		case <-ctx.Done():
			return
		}
	}
}

func (t *gossipTransport) open(ctx context.Context, id string, kind byte) (net.Conn, error) {
	conn, err := t.self.dial(ctx, id, protocolGossip)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte{kind}); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (t *gossipTransport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.self.ctx, timeout)
	defer cancel()
	return t.open(ctx, to.Name, gossipStream)
}

var errNoName = errors.New("nodes are reached by name")

func (*gossipTransport) WriteTo([]byte, string) (time.Time, error) { return time.Time{}, errNoName }

func (*gossipTransport) DialTimeout(string, time.Duration) (net.Conn, error) { return nil, errNoName }
func (t *gossipTransport) PacketCh() <-chan *memberlist.Packet               { return t.packets }
func (t *gossipTransport) StreamCh() <-chan net.Conn                         { return t.streams }
func (*gossipTransport) Shutdown() error                                     { return nil }

func (*gossipTransport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return gossipAddress.IP, gossipAddress.Port, nil
}
