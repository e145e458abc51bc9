package registries

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// minSecretBytes keeps words such as "true" from being redacted everywhere. They are withheld all the same.
	minSecretBytes = 6
	// minTokenBytes tells a token in the place of a user name from a user name.
	minTokenBytes = 16
)

var (
	scheme    = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://`)
	query     = regexp.MustCompile(`\?[^\s,|]*`)
	reference = regexp.MustCompile(`\$\{(\w+)\??\}`)
)

var startsWithHost = regexp.MustCompile(`^([\w.-]*|\[[0-9A-Fa-f:]+\])(:\d+)?($|[\s/?,|])`).MatchString

// Host returns the "host" or "host:port" of a web address, or "" for anything else. The address may follow a
// prefix, as in "sparse+https://" and "name=https://".
func Host(address string) string {
	start := scheme.FindStringIndex(address)
	if start == nil {
		return ""
	}
	parsed, err := url.Parse(address[start[0]:])
	if err != nil {
		return ""
	}
	host := strings.ToLower(parsed.Host)
	switch parsed.Scheme[strings.LastIndex(parsed.Scheme, "+")+1:] {
	case "https":
		return strings.TrimSuffix(host, ":443")
	case "http":
		return strings.TrimSuffix(host, ":80")
	}
	return ""
}

// clean takes the user, password and query out of each URL in a value. It returns "" if a URL makes no sense
// after that, or if a known secret is still there, as when a registry takes its token in the path.
func (s *Settings) clean(tool Tool, value string) string {
	starts := scheme.FindAllStringIndex(value, -1)
	end := len(value)
	for _, start := range slices.Backward(starts) {
		address := s.cleanAddress(tool, value[start[1]:end])
		if !startsWithHost(address) {
			return ""
		}
		value, end = value[:start[1]]+address+value[end:], start[0]
	}
	if slices.ContainsFunc(s.Secrets, func(secret string) bool {
		return len(secret) >= minTokenBytes && strings.Contains(value, secret)
	}) {
		return ""
	}
	return value
}

// cleanAddress takes what follows "://". It does not use net/url, which refuses passwords that the tools accept.
func (s *Settings) cleanAddress(tool Tool, address string) string {
	head, _, _ := strings.Cut(address, "/")
	at := strings.LastIndex(head, "@")
	if at < 0 && !startsWithHost(address) {
		at = strings.LastIndex(address, "@") // the password holds a slash
	}
	if at >= 0 {
		user, password, hasPassword := strings.Cut(address[:at], ":")
		if !hasPassword || len(user) >= minTokenBytes {
			s.withholdEscaped(tool, user)
		}
		s.withholdEscaped(tool, password)
		address = address[at+1:]
	}
	return query.ReplaceAllStringFunc(address, func(parameters string) string {
		for parameter := range strings.SplitSeq(parameters[1:], "&") {
			_, value, _ := strings.Cut(parameter, "=")
			s.withholdEscaped(tool, value)
		}
		return ""
	})
}

func (s *Settings) withholdEscaped(tool Tool, secret string) {
	s.withhold(tool, secret)
	if unescaped, err := url.PathUnescape(secret); err == nil {
		s.withhold(tool, unescaped)
	}
}

func (s *Settings) withhold(tool Tool, secret string) {
	if secret == "" {
		return
	}
	s.Withheld[tool] = true
	if len(secret) >= minSecretBytes && !slices.Contains(s.Secrets, secret) {
		s.Secrets = append(s.Secrets, secret)
	}
}

// expand fills in ${NAME}, as npm and Yarn do. A variable that is named like a credential is noted, and left out.
// The result is "" in that case unless the credential stood before an "@", where a URL works without it.
func (s *Settings) expand(tool Tool, value string) string {
	usable := true
	expanded := reference.ReplaceAllStringFunc(value, func(written string) string {
		name := reference.FindStringSubmatch(written)[1]
		if !secretName.MatchString(name) {
			return s.environ[name]
		}
		s.withhold(tool, s.environ[name])
		usable = usable && strings.Contains(value, written+"@")
		return ""
	})
	if !usable {
		return ""
	}
	return expanded
}
