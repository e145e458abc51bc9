package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/reins-dev/reins/conductor"
	"github.com/reins-dev/reins/internal/local"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/wire"
)

const (
	headerTimeout   = 10 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 3 * time.Second
	maxHeaderBytes  = 64 << 10
)

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, problem.Invalid.Errorf("the port of %s is in use: stop the program that has it, or choose another with --listen", address)
	case err != nil:
		return nil, problem.Invalid.Errorf("cannot listen: %w; give --listen an address of this machine, such as %s", err, DefaultListen)
	}
	return listener, nil
}

// serve answers requests until ctx ends, and returns once no handler runs.
func (n *node) serve(ctx context.Context, listener net.Listener, useCases *conductor.Conductor) error {
	if err := ensureOwnerToken(n.options.DataDir, useCases); err != nil {
		return err
	}
	handler := wire.NewServer(useCases, n.log)
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		Protocols: &http.Protocols{}, ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true) // for gRPC clients

	address := *listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() {
		n.log.Warn("tokens cross the network in the clear unless a TLS proxy stands in front", "listen", n.config.Listen)
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if err := local.WriteRecord(n.options.DataDir, local.Record{Address: address.String(), PID: os.Getpid()}); err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	n.log.Info("serving", "node", n.id, "address", address.String(), "slots", n.config.Slots, "version", n.options.Version)
	if n.options.Ready != nil {
		n.options.Ready(address.String())
	}

	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // what is left is callers that do not read their answers
	}
	handler.Wait()
	return context.Cause(ctx)
}
