package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing/iotest"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"
)

const (
	dialTimeout   = 30 * time.Second
	lookupTimeout = 2 * time.Second
	idleTimeout   = 90 * time.Second
	// maxReplyBytes bounds the user's proxy's answer to CONNECT.
	maxReplyBytes = 64 << 10
)

var (
	errOfTheHost = errors.New("the address belongs to the host")
	longAgo      = time.Unix(1, 0)

	plainDialer = &net.Dialer{Timeout: dialTimeout}
	// guardedDialer checks the very address that it connects to, so a name cannot change between check and use.
	guardedDialer = &net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if parsed, err := netip.ParseAddrPort(address); err != nil || ofTheHost(parsed.Addr()) {
			return errOfTheHost
		}
		return nil
	}}
)

func userProxy(environ []string) func(*url.URL) (*url.URL, error) {
	values := map[string]string{}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	get := func(name string) string { return cmp.Or(values[name], values[strings.ToLower(name)]) }
	config := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	return config.ProxyFunc()
}

// route returns the user's proxy for a destination, or nil for a direct connection.
func (p *Proxy) route(ctx context.Context, scheme string, to destination) (*url.URL, error) {
	next, err := p.next(&url.URL{Scheme: scheme, Host: to.address()})
	if next == nil || to.listedIn(p.options.Trusted) {
		return next, err
	}
	// That proxy does the dialling, perhaps from this machine, so the name is checked here first.
	// One that does not resolve goes on: behind a company's proxy, no outside name does.
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if addresses, _ := p.lookup(ctx, "ip", to.host); slices.ContainsFunc(addresses, ofTheHost) {
		return nil, errOfTheHost
	}
	return next, nil
}

func (p *Proxy) dialDirect(ctx context.Context, network, address string) (net.Conn, error) {
	if to, ok := parseDestination(address); ok && to.listedIn(p.options.Trusted) {
		return plainDialer.DialContext(ctx, network, address)
	}
	return guardedDialer.DialContext(ctx, network, address)
}

// dial opens a connection to the destination, through next unless that is nil.
func (p *Proxy) dial(ctx context.Context, to destination, next *url.URL) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if next == nil {
		return p.dialDirect(ctx, "tcp", to.address())
	}
	if usualPorts[next.Scheme] != "" {
		return connect(ctx, to, next)
	}
	dialer, err := socks.FromURL(next, plainDialer)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", to.address())
}

// connect opens a tunnel through an HTTP or HTTPS proxy.
func connect(ctx context.Context, to destination, next *url.URL) (net.Conn, error) {
	dial := plainDialer.DialContext
	if next.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: plainDialer}).DialContext
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(next.Hostname(), cmp.Or(next.Port(), usualPorts[next.Scheme])))
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	err = handshake(conn, to, next.User)
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy at %s: %w", next.Host, err)
	}
	return conn, nil
}

func handshake(conn net.Conn, to destination, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.address()}, Host: to.address(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Read byte by byte: what follows the reply belongs to the tunnel, where the server may speak first.
	reply := bufio.NewReader(iotest.OneByteReader(io.LimitReader(conn, maxReplyBytes)))
	response, err := http.ReadResponse(reply, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
