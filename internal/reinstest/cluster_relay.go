package reinstest

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// wires carries the connections between machines, and holds up those of one that is cut off. As in a real
// partition, neither end is told.
type wires struct {
	healed sync.Map // IP address → chan struct{}
}

func (w *wires) cut(ip string) (heal func()) {
	healed := make(chan struct{})
	w.healed.Store(ip, healed)
	return func() { close(healed) }
}

// relay passes each connection on to an address, until the test ends. It knows the caller by its source address.
func (w *wires) relay(t testing.TB, listener net.Listener, to string) {
	ctx := t.Context()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			go w.carry(ctx, in, to)
		}
	}()
}

func (w *wires) carry(ctx context.Context, in net.Conn, to string) {
	defer in.Close()
	out, err := new(net.Dialer).DialContext(ctx, "tcp", to)
	if err != nil {
		return
	}
	defer out.Close()
	wait := func() {
		for _, end := range []net.Addr{in.RemoteAddr(), in.LocalAddr()} {
			if healed, cut := w.healed.Load(end.(*net.TCPAddr).IP.String()); cut {
				select {
				case <-healed.(chan struct{}):
				case <-ctx.Done():
				}
			}
		}
	}
	ended := make(chan struct{}, 2)
	for from, into := range map[net.Conn]net.Conn{in: out, out: in} {
		go func() {
			_, _ = io.Copy(into, heldReader{from, wait})
			ended <- struct{}{}
		}()
	}
	<-ended
}

// heldReader waits before it hands over what it has read, be that data or the end.
type heldReader struct {
	from io.Reader
	wait func()
}

func (r heldReader) Read(data []byte) (int, error) {
	defer r.wait()
	return r.from.Read(data)
}
