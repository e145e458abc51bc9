package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The descriptors that Run hands to Init.
const (
	orderFD = 3 + iota
	readyFD
	stderrFD
)

// The statuses that a shell gives too.
const (
	statusCannotRun = 127
	statusSignaled  = 128
)

// Init is process 1 of a sandbox. It opens the relays, runs the command and returns its exit status.
// When it exits, the kernel kills whatever is left in the sandbox.
func Init() (int, error) {
	if os.Getpid() != 1 { // anywhere else, its signal to all processes would reach the user's own
		return 0, errors.New("this runs only as the first process of a sandbox")
	}
	if err := errors.Join(withholdDescriptors(), refuseTracing()); err != nil {
		return 0, err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	orders, ready, stderr := os.NewFile(orderFD, "orders"), os.NewFile(readyFD, "ready"), os.NewFile(stderrFD, "stderr")
	var told order
	if err := json.NewDecoder(orders).Decode(&told); err != nil {
		return 0, err
	}
	for _, port := range told.Ports {
		listener, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return 0, err
		}
		go Forward(listener, "unix", socketInside(port))
	}
	if _, err := ready.Write([]byte{1}); err != nil {
		return 0, err
	}

	for _, pair := range told.Env {
		if path, ok := strings.CutPrefix(pair, "PATH="); ok {
			_ = os.Setenv("PATH", path) // where exec.Command looks
		}
	}
	cmd := exec.Command(told.Argv[0], told.Argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append([]string{}, told.Env...), os.Stdin, os.Stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(stderr, err)
		return statusCannotRun, nil
	}
	status := make(chan int, 2)
	go func() { status <- reap(cmd.Process.Pid) }()
	go func() {
		_, _ = io.Copy(io.Discard, orders) // ends when the Harness says stop, or dies
		_ = syscall.Kill(-1, syscall.SIGTERM)
		time.Sleep(stopGrace)
		status <- statusSignaled + int(syscall.SIGKILL)
	}()
	return <-status, nil
}

// withholdDescriptors leaves the command only its standard streams. Bubblewrap passes on every other open
// descriptor, even one that the node's own parent forgot to close.
func withholdDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// reap collects orphans, as process 1 must, until the command itself ends.
func reap(command int) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return statusCannotRun
		case pid == command && status.Signaled():
			return statusSignaled + int(status.Signal())
		case pid == command:
			return status.ExitStatus()
		}
	}
}
