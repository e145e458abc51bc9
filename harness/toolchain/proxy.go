package toolchain

// Beside the common variables these are the tools' own. Yarn 2 and later read no others, and for npm, pnpm and Cargo
// only these outrank a proxy in the project's committed settings, which a sandbox could not reach.
var (
	proxyVariables = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy",
		"YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "npm_config_proxy", "npm_config_https_proxy", "CARGO_HTTP_PROXY",
	}
	directVariables = []string{"NO_PROXY", "no_proxy", "npm_config_noproxy"}
)

// ProxyEnv returns the NAME=VALUE pairs that send every package manager to the proxy at url, but for the
// comma-separated hosts in direct.
func ProxyEnv(url, direct string) []string {
	var env []string
	for _, name := range proxyVariables {
		env = append(env, name+"="+url)
	}
	for _, name := range directVariables {
		env = append(env, name+"="+direct)
	}
	return env
}
