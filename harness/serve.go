package harness

import (
	"log/slog"
	"net"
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

func (r *run) listen(port int) (net.Listener, error) {
	if err := os.MkdirAll(r.dir.path(workDir), 0o700); err != nil {
		return nil, err
	}
	listener, err := sandbox.Listen(r.relay(port).Socket)
	if err != nil {
		return nil, err
	}
	return netutil.LimitListener(listener, maxConnections), nil
}

// serve answers a port's relay until stop is called.
func (r *run) serve(port int, handler http.Handler) (stop func(), err error) {
	listener, err := r.listen(port)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

// serveNetwork opens the ways out that every sandbox has. Call stop also after an error.
func (r *run) serveNetwork() (stop func(), err error) {
	trusted := slices.Concat(r.host.Registries, r.config.TrustedHosts)
	handler := proxy.New(proxy.Options{
		Allow: r.pkg.Plan.NetworkAllow, Trusted: trusted, Environ: slices.Concat(r.environ, r.host.ProxyEnv),
		OnDecision: func(host string, allowed bool) {
			if allowed && r.allowed.add(host) {
				r.evidence.Decide(evidence.KindNetwork, "allowed "+host, reinsv1.DecisionAllow)
			} else if !allowed {
				r.refused.add(host)
				r.evidence.Decide(evidence.KindNetwork, "refused "+host+": network.allow does not admit it", reinsv1.DecisionDeny)
			}
		},
	})
	stops := []func(){handler.Close}
	stop = func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
	}
	stopServer, err := r.serve(proxyPort, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if err := r.lease.check(); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	if err != nil {
		return stop, err
	}
	stops, r.relays = append(stops, stopServer), []sandbox.Relay{r.relay(proxyPort)}

	// Programs never ask a proxy for localhost. So a registry on this machine gets its own port inside.
	for _, address := range r.pkg.Plan.NetworkAllow {
		port, local := loopbackPort(address)
		if !local || !slices.Contains(trusted, address) || slices.Contains(r.relays, r.relay(port)) {
			continue
		}
		listener, err := r.listen(port)
		if err != nil {
			return stop, err
		}
		go sandbox.Forward(listener, "tcp", address)
		stops, r.relays = append(stops, func() { _ = listener.Close() }), append(r.relays, r.relay(port))
		r.evidence.Decide(evidence.KindNetwork, "allowed "+address+", on this machine", reinsv1.DecisionAllow)
	}
	return stop, nil
}

// loopbackPort returns the port of an address on this machine, if a sandbox can listen on that port too.
func loopbackPort(address string) (int, bool) {
	host, digits, _ := strings.Cut(address, ":")
	port, err := strconv.ParseUint(digits, 10, 16)
	free := err == nil && port >= 1024 && (port < proxyPort || port > gatePort)
	return int(port), free && (host == "localhost" || host == "127.0.0.1")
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

// networkCure returns the cure for a failure that a refused host may have caused, or else the other one.
func (r *run) networkCure(other string) string {
	if hosts := r.refused.list(); hosts != "" {
		return "The sandbox was refused " + hosts + ": add what the project needs to `network.allow` in reins.yaml"
	}
	return other
}
