package main

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/local"
	"github.com/reins-dev/reins/node"
	"github.com/reins-dev/reins/wire/client"
)

func TestACertificateIsWrittenPrivatelyAndOverwritesNothing(t *testing.T) {
	data, ready, ended := t.TempDir(), make(chan string, 1), make(chan error, 1)
	go func() {
		defer close(ready)
		ended <- node.Serve(t.Context(), node.Options{
			DataDir: data, Listen: "127.0.0.1:0", Slots: new(0), Log: io.Discard, Ready: func(address string) { ready <- address },
		})
	}()
	t.Cleanup(func() { require.NoError(t, <-ended) })
	address := <-ready
	token, err := local.ReadToken(data)
	require.NoError(t, err)
	admin := &connection{Client: client.New(address, token)}
	defer admin.Close()

	dir := filepath.Join(t.TempDir(), "cert")
	_, err = admin.createToken(t.Context(), &reinsv1.CreateTokenRequest{Principal: "reins"}, dir)
	require.ErrorContains(t, err, "cannot name a principal")
	require.NoDirExists(t, dir)
	created, err := admin.createToken(t.Context(), &reinsv1.CreateTokenRequest{Principal: "program"}, dir)
	require.NoError(t, err)
	_, err = admin.createToken(t.Context(), &reinsv1.CreateTokenRequest{Principal: "second"}, dir)
	require.ErrorContains(t, err, "overwrites nothing")
	list, err := call(t.Context(), admin.ListTokens, &reinsv1.ListTokensRequest{})
	require.NoError(t, err)
	require.Len(t, list.Tokens, 2, "the owner's, and the program's")

	files := map[string][]byte{}
	for _, name := range []string{"key.pem", "certificate.pem", "authority.pem"} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		require.EqualValues(t, 0o600, info.Mode())
		files[name], err = os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
	}
	require.Equal(t, created.Certificate, string(files["certificate.pem"]))
	pair, err := tls.X509KeyPair(files["certificate.pem"], files["key.pem"])
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(files["authority.pem"]))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots})
	require.NoError(t, err)
}
