package client

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/reins-dev/reins/internal/problem"
)

const (
	dialTimeout = 5 * time.Second
	// maxIdleConnections lets that many concurrent callers each keep a connection.
	maxIdleConnections = 1024
	idleTimeout        = 50 * time.Second
)

// link carries requests to the node: it adds the address and the token. It follows no redirect, so the token goes
// nowhere else.
type link struct {
	transport     *http.Transport
	authorization []string
	base          *url.URL
	baseErr       error
	locate        func() (string, error)
	// reached is set once a connection has been made.
	reached atomic.Bool
}

func newLink(address, token string) *link {
	l := &link{authorization: []string{"Bearer " + token}}
	l.base, l.baseErr = ParseAddress(address)
	l.transport = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         l.dial,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     idleTimeout,
		TLSHandshakeTimeout: dialTimeout,
	}
	return l
}

// ParseAddress returns the URL that a node's address stands for.
func ParseAddress(address string) (*url.URL, error) {
	full := address
	if _, _, err := net.SplitHostPort(address); err == nil && !strings.Contains(address, "://") {
		full = "http://" + address
	}
	base, err := url.Parse(strings.TrimRight(full, "/"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, problem.Invalid.Errorf("%q is not a node's address: give host:port, or an http or https URL", address)
	}
	return base, nil
}

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err == nil {
		l.reached.Store(true)
	}
	return conn, err
}

// resolve returns the URL of a path on the node.
func (l *link) resolve(path string) (*url.URL, error) {
	base, err := l.base, l.baseErr
	if l.locate != nil {
		var address string
		if address, err = l.locate(); err != nil {
			return nil, connect.NewError(connect.CodeUnavailable, problem.Unavailable.Errorf("%w", err))
		}
		base, err = ParseAddress(address)
	}
	if err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	return &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path + path}, nil
}

// Do implements connect.HTTPClient.
func (l *link) Do(request *http.Request) (*http.Response, error) {
	target, err := l.resolve(request.URL.Path)
	if err != nil {
		return nil, err
	}
	addressed := *request
	addressed.URL, addressed.Host = target, target.Host
	addressed.Header["Authorization"] = l.authorization
	return l.transport.RoundTrip(&addressed)
}
