package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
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
