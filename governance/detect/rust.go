package detect

import "github.com/reins-dev/reins/internal/registries"

func proposeRust(p *project) error {
	p.addSetup("cargo fetch")
	p.keepOutOfDiff("target")
	p.addValidator("build", "cargo build --workspace")
	p.addValidator("test", "cargo test --workspace")

	for _, name := range []string{".cargo/config", ".cargo/config.toml"} {
		p.registries.CargoConfig(p.repo.read(name))
		p.registries.CargoConfig(p.read(name))
	}
	p.allowRegistries(registries.Cargo, publicCargo, publicCrates)
	p.allow(downloadHosts(p.read("Cargo.lock"))...)
	if pin := p.first("rust-toolchain.toml", "rust-toolchain"); pin != "" {
		p.note("%s pins a toolchain, and the sandbox cannot install one. Run `rustup toolchain install` in the project first.", pin)
	}
	return nil
}
