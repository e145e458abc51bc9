package toolchain

import "path"

// caches maps each tool's variable to its folder.
var caches = [][2]string{
	{"XDG_CACHE_HOME", "xdg"}, // also Yarn 1, whose own variable would move a cache that a later Yarn keeps in the project
	{"GOMODCACHE", "go/pkg/mod"},
	{"GOPATH", "go"}, // the checksum database's state is kept beside the modules
	{"GOCACHE", "go-build"},
	{"npm_config_cache", "npm"},
	{"PNPM_HOME", "pnpm"},
	{"pnpm_config_store_dir", "pnpm/store"},
	{"YARN_GLOBAL_FOLDER", "yarn-berry"},
	{"COREPACK_HOME", "corepack"},
	{"PIP_CACHE_DIR", "pip"},
	{"UV_CACHE_DIR", "uv"},
	{"POETRY_CACHE_DIR", "poetry"},
	{"CARGO_HOME", "cargo"},
}

// Left to itself, pnpm puts its store in the workspace when its home is another mount. Before version 11 its only
// variable for that is one that npm warns about on every command, so Discover adds this file.
const (
	pnpmFile     = ".config/pnpm/rc"
	pnpmSettings = "store-dir=${PNPM_HOME}/store\n"
)

// CacheEnv returns the NAME=VALUE pairs that put every package manager's cache under dir, a writable folder in the
// sandbox. Go makes its module folders read-only, so make them writable before removing a cache.
func CacheEnv(dir string) []string {
	env := make([]string, 0, len(caches)+1)
	for _, cache := range caches {
		env = append(env, cache[0]+"="+path.Join(dir, cache[1]))
	}
	// The cache and the workspace are different mounts, and a hard link cannot cross them.
	return append(env, "UV_LINK_MODE=copy")
}
