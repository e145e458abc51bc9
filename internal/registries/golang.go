package registries

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
)

var goVariables = map[string]kind{
	"GOPROXY": index, "GOSUMDB": location,
	"GOPRIVATE": plain, "GONOPROXY": plain, "GONOSUMDB": plain, "GOINSECURE": plain, "GOTOOLCHAIN": plain,
}

// bareProxy finds the start of an entry of GOPROXY that is an address with no scheme.
var bareProxy = regexp.MustCompile(`(^|[,|])([\w%-]+(?:[.@]|:[^/]))`)

func (s *Settings) readGo() {
	values := map[string]string{}
	// `go env -w` writes to the second on Linux, and to the first on macOS.
	files := []string{s.environ.Home("Library/Application Support/go/env"), s.configFile("go/env")}
	if name := s.environ["GOENV"]; name != "" {
		files = []string{Under(name, "")}
	}
	for _, name := range files {
		maps.Copy(values, NewEnviron(strings.Split(string(readSettings(name)), "\n")))
	}
	for name := range goVariables {
		values[name] = cmp.Or(s.environ[name], values[name])
	}
	// Go takes a proxy with no scheme for an https one. With the scheme written, it is cleaned like any other.
	values["GOPROXY"] = bareProxy.ReplaceAllString(values["GOPROXY"], "${1}https://${2}")
	s.carryVariables(Go, goVariables, values)
	if database := strings.Fields(s.Env["GOSUMDB"]); len(database) == 1 && database[0] != "off" {
		name, _, _ := strings.Cut(database[0], "+")
		s.Hosts[Go] = append(s.Hosts[Go], Host("https://"+name))
	}
}
