package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins-dev/reins/internal/registries"
)

// maxLinks is how many links are followed from one path, as in the kernel.
const maxLinks = 40

var (
	// always is what every sandbox has.
	always = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc/alternatives"}
	// privateInHome are never mounted, nor is anything in them or above them.
	privateInHome = []string{
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
		".cargo/credentials", ".cargo/credentials.toml", ".config/gh", ".config/gcloud", ".claude", ".codex",
		".local/state/reins", ".local/share/keyrings",
	}
	privateInSystem = []string{"/etc/ssl/private", "/etc/pki/tls/private", "/proc", "/sys", "/dev"}
	// sharedInHome hold the files of many programs. What is in them may be mounted, but not they or anything above.
	sharedInHome   = []string{"", ".local/share", ".local/lib", ".config", ".cache"}
	sharedInSystem = []string{"/home", "/root", "/opt", "/srv", "/mnt", "/tmp", "/run", "/var/lib", "/var/tmp"}
)

// mounts is a set of host paths that refuses what must stay out of a sandbox.
type mounts struct {
	paths   map[string]bool
	private []string
	shared  []string
}

func newMounts(user registries.Environ) *mounts {
	private, shared := slices.Clone(privateInSystem), slices.Clone(sharedInSystem)
	for _, name := range privateInHome {
		private = append(private, user.Home(name))
	}
	for _, name := range sharedInHome {
		shared = append(shared, user.Home(name))
	}
	private = append(private, registries.Under(user["REINS_DATA"], ""),
		registries.Under(user["CARGO_HOME"], "credentials"), registries.Under(user["CARGO_HOME"], "credentials.toml"))

	m := &mounts{paths: map[string]bool{}}
	for _, path := range private {
		m.private = append(m.private, spellings(path)...)
	}
	for _, path := range shared {
		m.shared = append(m.shared, spellings(path)...)
	}
	return m
}

// add makes an existing path work in the sandbox, with the links that lead on from it. It reports whether it did.
func (m *mounts) add(path string) bool {
	if m.paths[path] {
		return true
	}
	names := spellings(path)
	if !exists(path) || len(names) == 0 || slices.ContainsFunc(names, m.refuses) {
		return false
	}
	for _, name := range names {
		m.paths[name] = true
	}
	return true
}

// addUnder adds those of the names that a folder has.
func (m *mounts) addUnder(dir string, names ...string) {
	for _, name := range names {
		m.add(registries.Under(dir, name))
	}
}

func (m *mounts) refuses(path string) bool {
	return m.isShared(path) || slices.ContainsFunc(m.private, func(private string) bool {
		return within(path, private) || within(private, path)
	})
}

func (m *mounts) isShared(path string) bool {
	return slices.ContainsFunc(m.shared, func(shared string) bool { return within(shared, path) })
}

// covers reports whether the sandbox has a path already.
func (m *mounts) covers(path string) bool {
	for ; filepath.IsAbs(path) && path != "/"; path = filepath.Dir(path) {
		if m.paths[path] || slices.Contains(always, path) {
			return true
		}
	}
	return false
}

func (m *mounts) outermost() []string {
	var paths []string
	for path := range m.paths {
		if !slices.Contains(always, path) && !m.covers(filepath.Dir(path)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// spellings returns an absolute path, then what it becomes as each link in it is followed. The last has no link.
func spellings(path string) []string {
	if !filepath.IsAbs(path) {
		return nil
	}
	names := []string{filepath.Clean(path)}
	for range maxLinks {
		next, ok := followFirstLink(names[len(names)-1])
		if !ok {
			break
		}
		names = append(names, next)
	}
	return names
}

func followFirstLink(path string) (string, bool) {
	for end := 2; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		if target, err := os.Readlink(path[:end]); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(path[:end]), target)
			}
			return filepath.Join(target, path[end:]), true
		}
	}
	return "", false
}

func within(path, dir string) bool {
	return path == dir || dir == "/" || strings.HasPrefix(path, dir+"/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
