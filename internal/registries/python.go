package registries

import (
	"cmp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"
)

var (
	pipVariables = map[string]kind{
		"PIP_INDEX_URL": index, "PIP_EXTRA_INDEX_URL": location, "PIP_FIND_LINKS": location, "PIP_CERT": file,
		"PIP_NO_INDEX": plain, "PIP_TRUSTED_HOST": plain, "PIP_TIMEOUT": plain, "PIP_DEFAULT_TIMEOUT": plain, "PIP_RETRIES": plain,
	}
	uvVariables = map[string]kind{
		"UV_DEFAULT_INDEX": index, "UV_INDEX_URL": index, "UV_INDEX": location, "UV_EXTRA_INDEX_URL": location, "UV_FIND_LINKS": location,
		"UV_INDEX_STRATEGY": plain, "UV_INSECURE_HOST": plain, "UV_NATIVE_TLS": plain, "UV_SYSTEM_CERTS": plain, "UV_HTTP_TIMEOUT": plain,
	}
	uvKeys = map[string]kind{
		"index-url": index, "extra-index-url": location, "find-links": location, "no-index": plain,
		"index/url": location, "index/name": plain, "index/default": plain, "index/explicit": plain, "index/format": plain,
		"index-strategy": plain, "allow-insecure-host": plain, "native-tls": plain, "system-certs": plain,
		"pip/index-url": location, "pip/extra-index-url": location, "pip/find-links": location,
	}
)

// readPip turns pip's files into its variables, which say the same and need no merging in the sandbox.
func (s *Settings) readPip() {
	files := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", s.environ.Home(".pip/pip.conf"), s.configFile("pip/pip.conf")}
	if name := s.environ["PIP_CONFIG_FILE"]; name == "/dev/null" {
		files = nil
	} else if name != "" {
		files = append(files[:2], name) // it takes the place of the user's files
	}
	values := map[string]string{}
	for _, section := range []string{"global", "install"} {
		for _, name := range files {
			parsed, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true}, readSettings(name))
			if err != nil {
				continue
			}
			for _, key := range parsed.Section(section).Keys() {
				variable := "PIP_" + strings.ToUpper(strings.ReplaceAll(key.Name(), "-", "_"))
				values[variable] = strings.Join(strings.Fields(key.Value()), " ")
			}
		}
	}
	for name := range pipVariables {
		values[name] = cmp.Or(s.environ[name], values[name])
	}
	s.noteProxy(Pip, "proxy", cmp.Or(s.environ["PIP_PROXY"], values["PIP_PROXY"]))
	s.carryVariables(Pip, pipVariables, values)
}

func (s *Settings) readUV() {
	s.carryVariables(UV, uvVariables, s.environ)
	for _, name := range []string{s.environ["UV_CONFIG_FILE"], s.configFile("uv/uv.toml"), "/etc/uv/uv.toml"} {
		if carried := s.UVConfig(readSettings(name)); carried != nil {
			s.addFile(".config/uv/uv.toml", carried)
			return
		}
	}
}

// UVConfig takes in a uv.toml, and returns what may be carried.
func (s *Settings) UVConfig(data []byte) []byte {
	var config struct{ Index []struct{ Default bool } }
	if toml.Unmarshal(data, &config) == nil {
		for _, index := range config.Index {
			s.Replaced[UV] = s.Replaced[UV] || index.Default
		}
	}
	return s.carryFile(UV, uvKeys, data, toml.Unmarshal, toml.Marshal)
}
