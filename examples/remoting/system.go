package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// voterName is in every voter's certificate, whatever its address.
const voterName = "voter.reins"

// startSystem starts an actor system that talks to voters only. One certificate serves both directions.
func startSystem(certDir, host string) (*actor.ActorSystem, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(certDir, "certificate.pem"), filepath.Join(certDir, "key.pem"))
	if err != nil {
		return nil, err
	}
	authorityPEM, err := os.ReadFile(filepath.Join(certDir, "authority.pem"))
	if err != nil {
		return nil, err
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(authorityPEM) {
		return nil, errors.New("authority.pem holds no certificate")
	}
	secure := credentials.NewTLS(&tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate},
		RootCAs: authority, ServerName: voterName,
		ClientCAs: authority, ClientAuth: tls.RequireAndVerifyClientCert,
		// Whoever connects to a protoactor listener controls its actors, and workers and other programs have
		// certificates from the same authority.
		VerifyConnection: func(state tls.ConnectionState) error { return state.PeerCertificates[0].VerifyHostname(voterName) },
	})
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	}))
	remote.NewRemote(system, remote.Configure(host, 0,
		remote.WithServerOptions(grpc.Creds(secure)),
		remote.WithDialOptions(grpc.WithTransportCredentials(secure)),
	)).Start()
	return system, nil
}
