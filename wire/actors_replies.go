package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/reins-dev/reins/internal/remoting"
)

const dialBackTimeout = 3 * time.Second

// replyPath is the way back to a program, which takes replies on a listener of its own.
//
// It connects once, and the session ends when that connection does. A second connection could follow a lost event
// with a later one, and the watcher would never know.
type replyPath struct {
	ctx         context.Context
	end         context.CancelFunc
	inbound     net.Conn
	certificate *x509.Certificate
	config      *tls.Config

	// These are set by the first message that has a sender, and never change.
	address string
	link    *remoting.Link
}

// open makes sure that sender can be answered.
func (p *replyPath) open(sender *actor.PID) error {
	if p.link != nil {
		if sender.Address != p.address {
			return fmt.Errorf("this connection's replies go to %.100q, not %.100q; send from one actor system", p.address, sender.Address)
		}
		return nil
	}
	conn, err := p.dial(sender.Address)
	if err != nil {
		return fmt.Errorf("cannot reply to %.100q: %w; listen on that port, at the IP address that you connect from and with the same certificate", sender.Address, err)
	}
	context.AfterFunc(p.ctx, func() { _ = conn.Close() })
	p.address = sender.Address
	p.link = remoting.NewLink(p.ctx, p.inbound.LocalAddr().String(), func(context.Context) (net.Conn, error) { return endingConn{conn, p.end}, nil })
	p.link.Connect()
	return nil
}

// dial takes only the port from the claimed address, so nobody can aim the node at another machine. Nothing but a
// TLS greeting is sent until the listener has proved that it holds the caller's key.
func (p *replyPath) dial(claimed string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(claimed)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, errors.New("the address has no port")
	}
	host, _, err := net.SplitHostPort(p.inbound.RemoteAddr().String())
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialBackTimeout}, Config: &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: p.config.NextProtos, GetClientCertificate: p.config.GetClientCertificate,
		InsecureSkipVerify: true, // the certificate names no host; it is pinned instead
		VerifyConnection: func(state tls.ConnectionState) error {
			if !state.PeerCertificates[0].Equal(p.certificate) {
				return errors.New("the listener has another certificate")
			}
			return nil
		},
	}}
	conn, err := dialer.DialContext(p.ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		// The cause stays here: it would tell a caller behind a proxy which of the proxy's ports are open.
		return nil, fmt.Errorf("no listener with your certificate answers at %s", net.JoinHostPort(host, port))
	}
	return conn, nil
}

// endingConn ends its session when it is closed.
type endingConn struct {
	net.Conn
	end context.CancelFunc
}

func (c endingConn) Close() error {
	c.end()
	return c.Conn.Close()
}
