package registries

import (
	"cmp"
	"slices"
	"strings"
)

// noteProxy takes in a setting if it names a tool's own proxy. That never enters a sandbox, so it keeps its password.
func (s *Settings) noteProxy(tool Tool, key, value string) {
	switch key = strings.ToLower(strings.ReplaceAll(key, "-", "")); {
	case value == "" || value == "false" || value == "null":
	case key == "noproxy":
		s.direct = append(s.direct, value)
	case key == "httpsproxy" || (key == "proxy" || key == "httpproxy") && s.proxies[tool] == "":
		s.proxies[tool] = value
	}
}

// ProxyEnv returns the variables that say what the tools' own settings say about a proxy, for a user whose
// environment names none. The registries of a tool that has no proxy are still reached directly.
func (s *Settings) ProxyEnv() []string {
	e := s.environ
	proxy := cmp.Or(s.proxies[Npm], s.proxies[Pip], s.proxies[Cargo])
	if proxy == "" || cmp.Or(e["HTTPS_PROXY"], e["https_proxy"], e["HTTP_PROXY"], e["http_proxy"]) != "" {
		return nil
	}
	direct := append([]string{cmp.Or(e["NO_PROXY"], e["no_proxy"])}, s.direct...)
	for tool, hosts := range s.Hosts {
		if s.proxies[tool] == "" {
			direct = append(direct, hosts...)
		}
	}
	slices.Sort(direct)
	return []string{"HTTPS_PROXY=" + proxy, "HTTP_PROXY=" + proxy, "NO_PROXY=" + strings.Trim(strings.Join(direct, ","), ",")}
}
