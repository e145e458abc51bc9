package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Listen opens the host's end of a Relay. The path may be longer than the 108 bytes that a socket address holds.
func Listen(path string) (net.Listener, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	short := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: short})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // by then the short path names something else
	return listener, nil
}

// Forward joins each connection to a new one with a "tcp" or "unix" address, until the listener is closed.
func Forward(listener net.Listener, network, address string) {
	for {
		near, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, until a connection ends
			time.Sleep(10 * time.Millisecond)
			continue
		}
		go func() {
			defer near.Close()
			far, err := net.Dial(network, address)
			if err != nil {
				return
			}
			defer far.Close()
			go func() {
				_, _ = io.Copy(far, near)
				_ = far.(interface{ CloseWrite() error }).CloseWrite()
			}()
			_, _ = io.Copy(near, far)
		}()
	}
}
