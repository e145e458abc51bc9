package registries

import (
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// CargoFile is where a sandbox gets the user's Cargo settings. CARGO_HOME is a cache there, and Cargo also looks in
// every folder above the workspace.
const CargoFile = "/.cargo/config.toml"

var (
	cargoKeys = map[string]kind{
		"source/*/replace-with": plain, "source/*/registry": location, "source/*/local-registry": file, "source/*/directory": file,
		"registries/*/index": location, "registries/*/protocol": plain,
		"http/cainfo": file, "http/check-revoke": plain, "http/multiplexing": plain, "http/timeout": plain,
		"net/git-fetch-with-cli": plain, "net/retry": plain,
	}
	cargoVariables = map[string]kind{
		"CARGO_HTTP_CAINFO": file, "CARGO_HTTP_MULTIPLEXING": plain, "CARGO_HTTP_TIMEOUT": plain,
		"CARGO_NET_GIT_FETCH_WITH_CLI": plain, "CARGO_NET_RETRY": plain, "CARGO_REGISTRIES_CRATES_IO_PROTOCOL": plain,
	}
)

// readCargo never opens Cargo's credentials file.
func (s *Settings) readCargo() {
	s.carryVariables(Cargo, cargoVariables, s.environ)
	registries := map[string]kind{}
	for name := range s.environ {
		if strings.HasPrefix(name, "CARGO_REGISTRIES_") && strings.HasSuffix(name, "_INDEX") {
			registries[name] = location
		}
	}
	s.carryVariables(Cargo, registries, s.environ)
	for _, name := range []string{"config", "config.toml"} { // Cargo prefers the older name
		if data := readSettings(Under(s.environ.Dir("CARGO_HOME", ".cargo"), name)); data != nil {
			s.addFile(CargoFile, s.CargoConfig(data))
			return
		}
	}
}

// CargoConfig takes in a Cargo config.toml, and returns what may be carried.
func (s *Settings) CargoConfig(data []byte) []byte {
	var config struct{ Source map[string]map[string]any }
	if toml.Unmarshal(data, &config) == nil && config.Source["crates-io"]["replace-with"] != nil {
		s.Replaced[Cargo] = true
	}
	return s.carryFile(Cargo, cargoKeys, data, toml.Unmarshal, toml.Marshal)
}
