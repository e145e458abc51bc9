package wire

import (
	"fmt"
	"net/http"

	"connectrpc.com/connect"
)

const healthPath = "/healthz"

func serveHealth(w http.ResponseWriter, err error) {
	if err != nil {
		http.Error(w, "no leader", http.StatusServiceUnavailable) // it takes no token, so it names no node
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

// WorkerHandler is all that a worker serves over HTTP: the health check.
func WorkerHandler(healthy func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == healthPath {
			serveHealth(w, healthy())
			return
		}
		refusal := connect.NewError(connect.CodeUnavailable, fmt.Errorf("%s is a worker, which serves no API: set REINS_ADDR to the addresses of the voters", r.Host))
		_ = errorWriter.Write(w, r, refusal) // the caller has gone
	})
}
