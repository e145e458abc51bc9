package harness

import (
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/netutil"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/harness/evidence"
	"github.com/reins-dev/reins/harness/proxy"
	"github.com/reins-dev/reins/harness/sandbox"
	"github.com/reins-dev/reins/internal/text"
)

// The Harness's ports on a sandbox's own loopback: below the ephemeral range, and none that a project commonly uses.
const (
	proxyPort = 29170 + iota
	gatewayPort
	gatePort
)

const (
	loopbackNames = "localhost,127.0.0.1,::1"
	// maxConnections bounds what a sandbox can hold open to one server. Further connections wait.
	maxConnections = 2 * proxy.MaxConnections
	// maxNamedHosts bounds the refused hosts that a message names.
	maxNamedHosts = 5
)

func urlInside(port int) string { return "http://127.0.0.1:" + strconv.Itoa(port) }

func (r *run) relay(port int) sandbox.Relay {
	return sandbox.Relay{Port: port, Socket: r.dir.path(workDir, strconv.Itoa(port)+".sock")}
}

// serve answers a port's relay until stop is called.
func (r *run) serve(port int, handler http.Handler) (stop func(), err error) {
	if err := os.MkdirAll(r.dir.path(workDir), 0o700); err != nil {
		return nil, err
	}
	listener, err := sandbox.Listen(r.relay(port).Socket)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	return func() { _ = server.Close() }, nil
}

func (r *run) serveProxy() (stop func(), err error) {
	handler := proxy.New(proxy.Options{
		Allow: r.pkg.Plan.NetworkAllow, Trusted: slices.Concat(r.host.Registries, r.config.TrustedHosts), Environ: r.environ,
		OnDecision: func(host string, allowed bool) {
			if allowed && r.allowed.add(host) {
				r.evidence.Decide(evidence.KindNetwork, "allowed "+host, reinsv1.DecisionAllow)
			} else if !allowed {
				r.refused.add(host)
				r.evidence.Decide(evidence.KindNetwork, "refused "+host+": network.allow does not admit it", reinsv1.DecisionDeny)
			}
		},
	})
	stopServer, err := r.serve(proxyPort, handler)
	return func() {
		stopServer()
		handler.Close()
	}, err
}

// hostSet remembers the first few hosts that it is given.
type hostSet struct {
	mu    sync.Mutex
	hosts []string
}

// add reports whether the host is not among those remembered before.
func (s *hostSet) add(host string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.hosts, host) {
		return false
	}
	if len(s.hosts) < maxNamedHosts {
		s.hosts = append(s.hosts, host)
	}
	return true
}

func (s *hostSet) list() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return text.Line(strings.Join(s.hosts, ", "))
}
