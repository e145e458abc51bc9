package registries_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/registries"
)

func TestAnAddressLosesItsCredentialsAndNothingElse(t *testing.T) {
	for written, want := range map[string]string{
		"https://user:p@ss@a.example/x":                      "https://a.example/x",
		"https://user:pa/ss@a.example/x":                     "https://a.example/x",
		"https://user:pa,ss@a.example|https://u:p@b.example": "",
		"https://a.example,https://token@b.example,direct":   "https://a.example,https://b.example,direct",
		"https://a.example/x?token=abc,direct":               "https://a.example/x,direct",
		"https://a.example:8443/feed@Local/":                 "https://a.example:8443/feed@Local/",
		"user:pass@a.example,b.example,direct":               "https://a.example,https://b.example,direct",
		"off":                                                "off",
	} {
		require.Equal(t, want, registries.Read(registries.Environ{"GOPROXY": written}).Env["GOPROXY"], written)
	}
}

func TestASettingThatHoldsAKnownTokenIsLeftOut(t *testing.T) {
	token := strings.Repeat("t0", 10)
	settings := registries.Read(registries.Environ{"NPM_TOKEN": token, "npm_config_registry": "https://a.example/" + token + "/"})
	require.NotContains(t, settings.Env, "npm_config_registry")
	require.True(t, settings.Withheld[registries.Npm])
}

func TestHostsKeepOnlyAnUnusualPort(t *testing.T) {
	for address, want := range map[string]string{
		"https://A.example:443/x": "a.example", "sparse+http://a.example:8080/": "a.example:8080", "name=https://u:p@a.example": "a.example",
		"file:///wheels": "", "git+ssh://git@a.example/x": "", "direct": "",
	} {
		require.Equal(t, want, registries.Host(address))
	}
}

func FuzzNoPasswordIsCarried(f *testing.F) {
	f.Add("user", "pass")
	f.Add("", "p@:/?,| #")
	f.Fuzz(func(t *testing.T, user, password string) {
		address := url.URL{Scheme: "https", User: url.UserPassword(user, password), Host: "a.example", Path: "/simple"}
		settings := registries.Read(registries.Environ{"PIP_INDEX_URL": address.String()})
		require.Contains(t, []string{"https://a.example/simple", ""}, settings.Env["PIP_INDEX_URL"])
		require.NotContains(t, string(settings.Npmrc([]byte("registry="+address.String()))), "@")
	})
}
