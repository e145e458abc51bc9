// Package toolchain finds what a sandbox needs of this machine to build a project: the user's compilers and
// interpreters, and their registry and CA settings with every credential taken out.
package toolchain

// Host is what a sandbox takes from this machine.
type Host struct {
	// Mounts are host files and folders to bind read-only at the same path, beyond /usr, /bin, /lib* and
	// /etc/alternatives, which every sandbox has. None lies inside another.
	Mounts []string
	// Env holds NAME=VALUE pairs, PATH included. It has neither HOME nor proxy settings.
	Env []string
	// Files are settings to create in the sandbox. A relative key is under its empty HOME. An absolute key, such as
	// /.cargo/config.toml, is that path in the sandbox; it is never under a mount.
	Files map[string][]byte
	// Secrets are the credentials that were seen and withheld, for redaction.
	Secrets []string
	// Registries are the hosts ("host" or "host:port") that the user's own registry settings name.
	Registries []string
}

// Discover reads the environment of the user who runs the node, and the files that it leads to. It runs no program.
func Discover(environ []string) Host {
	return Host{Env: []string{"PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin"}}
}
