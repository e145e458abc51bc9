package gateway

import (
	"cmp"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/reins-dev/reins/internal/problem"
)

// DefaultBaseURL is Anthropic's own API.
const DefaultBaseURL = "https://api.anthropic.com"

// subscriptionPrefix starts the OAuth token of a Claude subscription.
const subscriptionPrefix = "sk-ant-oat"

const restartCure = "then run `reins stop` so that the node starts again with it"

// Upstream is the provider behind the gateway, and the real credential.
type Upstream struct {
	// BaseURL is the address in front of /v1/messages. The default is DefaultBaseURL.
	BaseURL string
	// APIKey is sent as x-api-key, and AuthToken as a bearer token.
	APIKey, AuthToken string
}

// UpstreamFromEnv reads ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN and ANTHROPIC_BASE_URL. Its errors hold no value.
func UpstreamFromEnv(getenv func(string) string) (Upstream, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	upstream := Upstream{
		BaseURL:   strings.TrimRight(cmp.Or(get("ANTHROPIC_BASE_URL"), DefaultBaseURL), "/"),
		APIKey:    get("ANTHROPIC_API_KEY"),
		AuthToken: get("ANTHROPIC_AUTH_TOKEN"),
	}
	if upstream.APIKey == "" && upstream.AuthToken == "" {
		return Upstream{}, problem.Invalid.Errorf("no model credential: export ANTHROPIC_API_KEY (or ANTHROPIC_AUTH_TOKEN and ANTHROPIC_BASE_URL "+
			"for a company gateway), %s. A Claude subscription login cannot be used", restartCure)
	}
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		if strings.HasPrefix(get(name), subscriptionPrefix) {
			return Upstream{}, problem.Invalid.Errorf("%s holds a Claude subscription login, which Anthropic's terms forbid Reins to relay; "+
				"unset it, export an API key from the Claude Console as ANTHROPIC_API_KEY, %s", name, restartCure)
		}
		if !httpguts.ValidHeaderFieldValue(get(name)) {
			return Upstream{}, problem.Invalid.Errorf("%s holds a line break or a control character; export the key alone, %s", name, restartCure)
		}
	}
	base, err := url.Parse(upstream.BaseURL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || strings.ContainsAny(upstream.BaseURL, "?#") {
		return Upstream{}, problem.Invalid.Errorf("ANTHROPIC_BASE_URL must be an address like %s, with no password or query; correct it, %s", DefaultBaseURL, restartCure)
	}
	return upstream, nil
}
