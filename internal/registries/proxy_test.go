package registries

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProxyThatOnlyAToolsFileNamesIsUsedAndStaysOutOfTheSandbox(t *testing.T) {
	const proxy = "http://user:password@proxy.example:3128"
	for name, content := range map[string]string{
		".npmrc":               "https-proxy=" + proxy + "\nproxy=http://other.example\n",
		".yarnrc.yml":          "httpsProxy: " + proxy + "\n",
		".config/pip/pip.conf": "[global]\nproxy = " + proxy + "\n",
		".cargo/config.toml":   "[http]\nproxy = \"" + proxy + "\"\n",
	} {
		home := t.TempDir()
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
		settings := Read(Environ{"HOME": home, "GOPROXY": "https://go.example"})
		env := NewEnviron(settings.ProxyEnv())
		require.Equal(t, proxy, env["HTTPS_PROXY"], name)
		require.Contains(t, env["NO_PROXY"], "go.example", name)
		for _, carried := range settings.Files {
			require.NotContains(t, string(carried), "proxy.example")
		}
		require.Empty(t, Read(Environ{"HOME": home, "https_proxy": "http://first.example"}).ProxyEnv(), name)
	}
}
