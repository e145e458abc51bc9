package harness

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/reins-dev/reins/harness/sandbox"
	"github.com/reins-dev/reins/harness/toolchain"
	"github.com/reins-dev/reins/harness/workspace"
)

// box returns a sandbox around a checkout, with an empty home and the proxy as its only way out.
func (r *run) box(name, checkout string, cache sandbox.Mount) *sandbox.Box {
	box := &sandbox.Box{
		Bwrap: r.bwrap, Executable: r.executable, Dir: r.dir.path(workDir, name),
		Files:  map[string][]byte{},
		Hidden: append([]string{string(r.dir), r.caches, r.inputs.Mirror}, r.hidden...),
		Relays: []sandbox.Relay{r.relay(proxyPort)},
	}
	for _, path := range slices.Concat(r.host.Mounts, r.config.Mounts) {
		box.Mounts = append(box.Mounts, sandbox.Mount{Source: path, Target: filepath.Clean(path)})
	}
	box.Mounts = append(box.Mounts, cache,
		sandbox.Mount{Source: checkout, Target: sandbox.Workspace, Mode: sandbox.Writable},
		sandbox.Mount{Source: r.repository.Objects(), Target: workspace.ObjectsInside, Mode: sandbox.ReadOnly},
	)
	for path, content := range r.host.Files {
		if !filepath.IsAbs(path) {
			path = filepath.Join(sandbox.Home, path)
		}
		box.Files[path] = content
	}
	return box
}

// environment returns the variables of every sandbox. Of two with one name, the later counts.
func (r *run) environment() []string {
	env := []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + sandbox.Home, "USER=" + sandbox.User, "LOGNAME=" + sandbox.User,
		"LANG=C.UTF-8", "TERM=dumb",
	}
	env = slices.Concat(env, r.host.Env, toolchain.CacheEnv(cacheInside), pairs(r.pkg.Plan.Env))
	for _, name := range r.config.PassEnv {
		if value, ok := r.environ.lookup(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		env = append(env, name+"="+urlInside(proxyPort))
	}
	return append(env, "NO_PROXY="+loopbackNames, "no_proxy="+loopbackNames)
}

func pairs(variables map[string]string) []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}
