package registries

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"gopkg.in/ini.v1"
)

var (
	npmKeys = map[string]kind{
		"registry": index, "cafile": file, "ca": plain, "ca[]": plain, "strict-ssl": plain,
		"replace-registry-host": plain, "omit-lockfile-registry-resolved": plain, "legacy-peer-deps": plain,
	}
	yarnKeys = map[string]kind{
		"npmRegistryServer": index, "npmScopes/*/npmRegistryServer": location,
		"httpsCaFilePath": file, "caFilePath": file, "enableStrictSsl": plain, "unsafeHttpWhitelist": plain,
	}
	nodeVariables = map[string]kind{
		"YARN_REGISTRY": location, "YARN_NPM_REGISTRY_SERVER": location, "YARN_HTTPS_CA_FILE_PATH": file,
		"COREPACK_NPM_REGISTRY": location, "COREPACK_INTEGRITY_KEYS": plain, "NODE_USE_SYSTEM_CA": plain,
	}
)

func (s *Settings) readNode() {
	s.carryVariables(Npm, nodeVariables, s.environ)
	config := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.environ)) {
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok {
			key = strings.ReplaceAll(key, "_", "-")
			config[key] = s.environ[name]
			if value := s.npmSetting(key, s.environ[name]); value != "" {
				s.Env[name] = value
			}
		}
	}

	global := config["globalconfig"]
	if node, err := filepath.EvalSymlinks(s.environ.Find("node")); global == "" && err == nil {
		global = Under(filepath.Dir(filepath.Dir(node)), "etc/npmrc")
	}
	npmrc := s.Npmrc(readSettings(global), readSettings(cmp.Or(config["userconfig"], s.environ.Home(".npmrc"))))
	s.addFile(".npmrc", npmrc)
	s.addFile(".yarnrc", s.Yarnrc(readSettings(s.environ.Home(".yarnrc"))))
	s.addFile(".yarnrc.yml", s.YarnrcYAML(readSettings(s.environ.Home(".yarnrc.yml"))))
}

// Npmrc takes in .npmrc files, the weakest first, and returns one with what may be carried.
func (s *Settings) Npmrc(files ...[]byte) []byte {
	settings := map[string][]string{}
	for _, data := range files {
		options := ini.LoadOptions{KeyValueDelimiters: "=", AllowShadows: true, SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true}
		if parsed, err := ini.LoadSources(options, data); err == nil {
			for _, key := range parsed.Section("").Keys() {
				settings[key.Name()] = key.ValueWithShadows()
			}
		}
	}
	var carried []byte
	// In this order the credentials, whose keys start with "/" or "_", are known before the registries are read.
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		for _, value := range settings[key] {
			if value = s.npmSetting(key, value); value != "" {
				carried = fmt.Appendf(carried, "%s=\"%s\"\n", key, value)
			}
		}
	}
	return carried
}

func (s *Settings) npmSetting(key, value string) string {
	s.noteProxy(Npm, key, value)
	holds, listed := npmKeys[key]
	if strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry") {
		holds, listed = location, true
	}
	if listed {
		return s.carry(Npm, holds, s.expand(Npm, value))
	}
	if name := key[strings.LastIndex(key, ":")+1:]; secretName.MatchString(name) {
		value = s.expand(Npm, value)
		s.withhold(Npm, value)
		// These two are in base64: "user:password", and the password alone.
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && (name == "_auth" || name == "_password") {
			s.withhold(Npm, string(decoded[strings.IndexByte(string(decoded), ':')+1:]))
		}
	}
	return ""
}

// Yarnrc takes in the .yarnrc of Yarn 1, and returns what may be carried.
func (s *Settings) Yarnrc(data []byte) []byte {
	var carried []byte
	for line := range strings.Lines(string(data)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		key = strings.Trim(key, `"`)
		switch value = s.npmSetting(key, strings.Trim(value, `" `)); value {
		case "":
		case "true", "false":
			carried = fmt.Appendf(carried, "%q %s\n", key, value)
		default:
			carried = fmt.Appendf(carried, "%q %q\n", key, value)
		}
	}
	return carried
}

// YarnrcYAML takes in the .yarnrc.yml of later versions of Yarn, and returns what may be carried.
func (s *Settings) YarnrcYAML(data []byte) []byte {
	return s.carryFile(Npm, yarnKeys, data, yaml.Unmarshal, yaml.Marshal)
}
