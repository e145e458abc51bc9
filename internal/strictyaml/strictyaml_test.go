package strictyaml_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/internal/strictyaml"
)

type step struct {
	Run     string        `yaml:"run"`
	Timeout time.Duration `yaml:"timeout"`
}

type config struct {
	Name   string            `yaml:"name"`
	Debug  bool              `yaml:"debug"`
	Listen netip.Addr        `yaml:"listen"`
	Env    map[string]string `yaml:"env"`
	Steps  []step            `yaml:"steps"`
	Extra  any               `yaml:"extra"`
	Limits struct {
		Slots uint8    `yaml:"slots"`
		Price *float64 `yaml:"price" want:"dollars, such as 5"`
		Hosts []string `yaml:"hosts"`
	} `yaml:"limits"`
}

func decode(source string) (config, error) {
	var into config
	err := strictyaml.Decode("x.yaml", []byte(source), &into)
	return into, err
}

const clean = `name: demo # a comment
debug: yes
listen: 192.0.2.1
env: {A: 1.10, B: 010, C: True, D: "a, b", E: , F: !!str 5}
steps:
  - &first
    run: |
      make &&
      	make test
    timeout: 1d12h
  - <<: *first
    run: npm run test:unit
limits: {slots: 010, price: 2.5, hosts: [a.example:8443, b.example, "[::1]:80", 192.0.2.1:80]}
`

func TestValuesAreReadAsTheyWereTyped(t *testing.T) {
	got, err := decode(clean)
	require.NoError(t, err)
	require.Equal(t, "demo", got.Name)
	require.True(t, got.Debug)
	require.Equal(t, "192.0.2.1", got.Listen.String())
	require.Equal(t, map[string]string{"A": "1.10", "B": "010", "C": "True", "D": "a, b", "E": "", "F": "5"}, got.Env)
	require.Equal(t, []step{{"make &&\n\tmake test\n", 36 * time.Hour}, {"npm run test:unit", 36 * time.Hour}}, got.Steps)
	require.EqualValues(t, 10, got.Limits.Slots)
	require.Equal(t, 2.5, *got.Limits.Price)
	require.Equal(t, []string{"a.example:8443", "b.example", "[::1]:80", "192.0.2.1:80"}, got.Limits.Hosts)
}

func TestOtherWaysToSaveAFileReadTheSame(t *testing.T) {
	want, err := decode(clean)
	require.NoError(t, err)
	for name, source := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":  "\uFEFF" + clean,
		"blank lines":      "\n\n" + strings.ReplaceAll(clean, "\nenv", "\n\n  \nenv") + "\n\n",
		"no final newline": strings.TrimSpace(clean),
		"document markers": "%YAML 1.2\n---\n" + clean + "...\n",
		"empty documents":  "---\n---\n" + clean + "---\n# nothing\n",
	} {
		got, err := decode(source)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestWhatAFileLeavesOutStaysAsItWas(t *testing.T) {
	for _, source := range []string{"", "# only a comment", "---\n", "limits:\n  # slots: 1\n"} {
		into := config{Name: "default"}
		into.Limits.Slots = 4
		require.NoError(t, strictyaml.Decode("x.yaml", []byte(source), &into))
		require.Equal(t, "default", into.Name)
		require.EqualValues(t, 4, into.Limits.Slots)
	}
}

func TestMistakesGetTheirLineCauseAndCure(t *testing.T) {
	for source, want := range map[string]string{
		"naem: a":                             `1: unknown key "naem"; did you mean "name"?`,
		"steps:\n  - run: a\n    timout: 1s":  `3: steps[0]: unknown key "timout"; did you mean "timeout"?`,
		"name: a\r\n\r\nlimits:\r\n  slot: 1": `4: limits: unknown key "slot"; did you mean "slots"?`,
		"limits:\nslots: 1":                   `2: unknown key "slots"; indent it under "limits"`,
		"name: a\ndebug: no\nname: b":         `3: the key "name" is already on line 1`,
		"env:\n  A: 1\n  'A': 2":              `3: env: the key "A" is already on line 2`,
		"limits:\n\tslots: 1":                 "2: this line is indented with a tab",
		"name: a\tb":                          "1: a tab is inside an unquoted value",
		"name:\u00a0a\ndebug: no":             "1: this line holds a no-break space",
		"name: a\n---\nname: b":               "3: a second document",
		"name: a\n---\n---\nname: b":          "4: a second document",
		"limits: {slots: 2.5}":                `1: limits.slots: cannot use "2.5"; write a whole number`,
		"limits: {slots: 256}":                `1: limits.slots: cannot use "256"`,
		"limits: {price: $5}":                 `1: limits.price: cannot use "$5"; write dollars, such as 5`,
		"limits: {price: .nan}":               `1: limits.price: cannot use ".nan"`,
		"limits: {price: 1,5}":                `1: limits: "5" stands alone between commas`,
		"limits:\n  price:":                   "2: limits.price: has no value",
		"steps: [{timeout: 30}]":              `1: steps[0].timeout: cannot use "30"; write a duration with its unit`,
		"steps: make":                         `1: steps: cannot use "make"; write a list`,
		"name: [a]":                           "1: name: cannot use a list",
		"debug: maybe":                        `1: debug: cannot use "maybe"; write true or false`,
		"listen: nowhere":                     "1: listen: ParseAddr",
		"name: ! grep a b":                    `1: "!" is read as a YAML tag`,
		"name: *.lock":                        `1: "*.lock" is read as an alias`,
		"extra: &a [*a]":                      `1: "*a" is read as an alias`,
		"debug: no\nname: echo a: b":          "2: mapping value is not allowed in this context; check the indentation",
		"debug: no\nname: caf\xe9":            "2: this is not UTF-8 text",
		`"\e[31m": 1`:                         `1: unknown key "\x1b[31m"`,
	} {
		_, err := decode(source)
		require.ErrorContains(t, err, "x.yaml:"+want, "%q", source)
		require.Equal(t, problem.Invalid, problem.KindOf(err))
	}
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	bomb := func(format string) string {
		source := "extra:\n  a0: &a0 {k: v}\n"
		for i := 1; i < 12; i++ {
			source += fmt.Sprintf("  a%d: &a%[1]d "+format+"\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9)+"*a0")
		}
		return source
	}
	for _, test := range []struct{ source, want string }{
		{strings.Repeat("#", strictyaml.MaxBytes+1), "larger than the limit"},
		{bomb("[%[2]s]"), "counting what its aliases repeat"},
		{bomb("{<<: [%[2]s]}"), "counting what its aliases repeat"},
		{"name: &a " + strings.Repeat("x", 100000) + "\nextra: [" + strings.Repeat("*a, ", 20) + "*a]", "aliases expand the file"},
		{"extra: " + strings.Repeat("[", 100000), "nest more than"},
		{"extra:\n " + strings.Repeat("- ", 100000), "nest more than"},
	} {
		_, err := decode(test.source)
		require.ErrorContains(t, err, test.want)
	}
}

func TestACallersOwnCheckFindsItsLine(t *testing.T) {
	top, err := strictyaml.Read("x.yaml", []byte(clean), new(config))
	require.NoError(t, err)
	require.EqualError(t, top.Key("steps").Index(1).Key("run").Errorf("no"), "x.yaml:12: steps[1].run: no")
	require.Equal(t, 13, top.Key("limits").Key("unwritten").Line())
}

func FuzzEveryErrorIsAProblemWithALine(f *testing.F) {
	for _, seed := range []string{clean, "extra: &a {b: [1, ? c], <<: {d: e}}", "name: >-\n  a\n\n  b", "env: {a, b: !!str }"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := decode(source); err != nil {
			require.Equal(t, problem.Invalid, problem.KindOf(err))
			require.Regexp(t, `^x\.yaml:[1-9]\d*: [^\n\x1b]+$`, err.Error())
		}
	})
}
