//go:build integration

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reins-dev/reins/internal/gittest"
	"github.com/reins-dev/reins/internal/reinstest"
)

// packageSettings matches the variables through which a user's toolchains, registries, proxy and CAs are found.
var packageSettings = regexp.MustCompile(`(?i)^((PATH|HOME|XDG_CONFIG_HOME|(HTTPS?|NO)_PROXY|\w+_CA_(CERTS|BUNDLE)|SSL_CERT_\w+)=|` +
	`GO(ENV|ROOT|PROXY|SUMDB|NO|PRIVATE)|(NPM_CONFIG|YARN|NVM|PIP|UV|PYENV|CARGO|RUSTUP)_)`)

const (
	yarn4      = "npx --yes --package @yarnpkg/cli-dist@4.5.3 yarn"
	nodeScript = `"scripts": {"build": "node build.js", "test": "node test.js"}`
	useIsOdd   = ` && echo 'module.exports = require("is-odd")(1) && 42' > answer.js`
	breakNode  = "echo 'module.exports = 41' > answer.js"
)

// nodeProject's test loads what its build writes.
func nodeProject(manifest string, more gittest.Files) gittest.Files {
	more["package.json"] = `{"name": "tiny", ` + manifest + nodeScript + "}\n"
	more["answer.js"] = "module.exports = 42\n"
	more["build.js"] = `require("fs").copyFileSync("answer.js", "built.js")`
	more["test.js"] = `require("assert").strictEqual(require("./built.js"), 42)`
	return more
}

func TestInitWritesSettingsThatPassANewDependencyAndFailBrokenCode(t *testing.T) {
	t.Parallel()
	for name, project := range map[string]struct {
		files         gittest.Files
		adds, changes string
		breaks, says  string
	}{
		"Go": {
			files: gittest.Files{"go.mod": "module tiny\n\ngo 1.21\n", "tiny.go": "package tiny\n"},
			adds: `go get github.com/google/go-cmp@v0.6.0 && ` +
				`printf 'import "github.com/google/go-cmp/cmp"\nvar Same = cmp.Equal(1, 1)\n' >> tiny.go && go mod tidy`,
			changes: "go.mod go.sum tiny.go",
			breaks:  "echo 'var Answer = missing' >> tiny.go", says: "undefined: missing",
		},
		"npm": {
			files: nodeProject("", gittest.Files{
				"package-lock.json": `{"name": "tiny", "lockfileVersion": 3, "packages": {"": {"name": "tiny"}}}`,
				".gitignore":        "node_modules/\n",
				".npmrc":            "proxy=http://127.0.0.1:9\nhttps-proxy=http://127.0.0.1:9\n", // no sandbox has it
			}),
			adds: "npm install is-odd@3.0.1" + useIsOdd, changes: "answer.js package-lock.json package.json",
			breaks: breakNode, says: "41 !== 42",
		},
		"Yarn 4, with its cache committed": {
			files: nodeProject(`"packageManager": "yarn@4.5.3", `, gittest.Files{
				".yarnrc.yml": "enableGlobalCache: false\n", ".gitignore": ".pnp.*\n.yarn/install-state.gz\n.yarn/cache/.gitignore\n",
			}),
			adds:    yarn4 + " add is-odd@3.0.1" + useIsOdd,
			changes: ".yarn/cache/is-number .yarn/cache/is-odd answer.js package.json yarn.lock",
			breaks:  breakNode, says: "41 !== 42",
		},
		"Python": {
			files: gittest.Files{
				".gitignore": ".venv/\n", "requirements.txt": "", "tiny.py": "ANSWER = 42\n",
				"test_tiny.py": "import unittest, tiny\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(tiny.ANSWER, 42)\n",
			},
			adds:    "echo six==1.16.0 > requirements.txt && .venv/bin/pip install -r requirements.txt && echo 'import six' >> tiny.py",
			changes: "requirements.txt tiny.py",
			breaks:  "echo 'ANSWER = 41' > tiny.py", says: "41 != 42",
		},
		"Rust": {
			files: gittest.Files{
				".gitignore": "target/\n", "src/lib.rs": "\n",
				"Cargo.toml": "[package]\nname = 'tiny'\nversion = '0.1.0'\nedition = '2021'\n",
			},
			adds:    "cargo add itoa@1 && echo 'pub use itoa::Buffer;' > src/lib.rs && cargo build",
			changes: "Cargo.lock Cargo.toml src/lib.rs",
			breaks:  "echo 'pub const ANSWER: u8 = MISSING;' > src/lib.rs", says: "cannot find value `MISSING`",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node, repo := reinstest.NewNode(t), gittest.New(t, nil)
			repo.Commit(project.files)
			node.Env = append(node.Env, slices.DeleteFunc(os.Environ(), func(pair string) bool { return !packageSettings.MatchString(pair) })...)
			node.Start()
			user := node.User(repo.Dir)

			user.Must("init")
			settings, err := os.ReadFile(filepath.Join(repo.Dir, "reins.yaml"))
			require.NoError(t, err)
			repo.Write(gittest.Files{"reins.yaml": string(settings) + "attempts: 1\nagents:\n" +
				"  adds: {adapter: command, run: " + strconv.Quote(project.adds) + "}\n" +
				"  breaks: {adapter: command, run: " + strconv.Quote(project.breaks) + "}\n"})

			task := user.Reaches(waitingHuman, "run", "Add a dependency", "--agent", "adds")
			var changed []string
			for _, file := range gjson.Get(user.Evidence(task.LastRun().Id)["changes.json"], "files.#.path").Array() {
				path, _, _ := strings.Cut(file.String(), "-npm-") // the rest of a name in Yarn's cache is a digest
				changed = append(changed, path)
			}
			require.ElementsMatch(t, strings.Fields(project.changes), changed)

			task = user.Reaches(failed, "run", "Break the code", "--agent", "breaks")
			require.Equal(t, []string{"validator"}, outcomes(task))
			var printed string
			for name, content := range user.Evidence(task.LastRun().Id) {
				if strings.HasPrefix(name, "validator-") {
					printed += content
				}
			}
			require.Contains(t, printed, project.says)
		})
	}
}
