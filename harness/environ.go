package harness

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// environ is the node's environment, as NAME=VALUE pairs.
type environ []string

// modelCredentials never enter a sandbox.
var modelCredentials = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"}

// secretName tells which passed variables to redact. Redacting all would blank words such as "true" everywhere.
var secretName = regexp.MustCompile(`(?i)token|secret|passw|key|credential|auth`)

func (e environ) lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func (e environ) get(name string) string {
	value, _ := e.lookup(name)
	return value
}

// find returns the path of a program on this PATH, or "".
func (e environ) find(program string) string {
	for _, dir := range filepath.SplitList(e.get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// secrets returns the values that must not show in evidence.
func (e environ) secrets(passed []string) []string {
	var values []string
	for _, name := range slices.Concat(modelCredentials, []string{"REINS_TOKEN"}, passed) {
		if secretName.MatchString(name) {
			values = append(values, e.get(name))
		}
	}
	return values
}
