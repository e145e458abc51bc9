package adapter

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/reins-dev/reins/internal/problem"
)

const (
	claudePackage = "@anthropic-ai/claude-code"
	claudeCure    = "install it with `npm install -g " + claudePackage + "`, then run `reins stop` so that the node starts again with your PATH"
)

func (claudeCode) Find(path string) (Program, error) {
	found := executables(path, "claude")
	for _, file := range found {
		if binary := claudeBinary(file); binary != "" {
			return Program{Argv: []string{binary}, Mounts: []string{binary}}, nil
		}
		// Earlier npm releases are a script for Node.
		if node := executables(path, "node"); filepath.Base(file) == "cli.js" && len(node) > 0 {
			return Program{Argv: []string{node[0], file}, Mounts: []string{node[0], filepath.Dir(file)}}, nil
		}
	}
	if len(found) > 0 {
		return Program{}, problem.Invalid.Errorf("%s is not Claude Code's own Linux program, and a wrapper cannot run in the sandbox; "+
			"put the folder of the real claude on PATH, or %s", found[0], claudeCure)
	}
	return Program{}, problem.Invalid.Errorf("Claude Code (claude) is not on PATH; %s", claudeCure)
}

// executables returns the real files behind each program of this name on a PATH.
func executables(path, name string) []string {
	var files []string
	for _, folder := range filepath.SplitList(path) {
		// A relative entry would name a program in whatever repository the node was started from.
		if file := resolve(filepath.Join(folder, name)); file != "" && filepath.IsAbs(folder) {
			files = append(files, file)
		}
	}
	return files
}

// resolve returns the real file behind a program, or "" if there is none.
func resolve(program string) string {
	if _, err := exec.LookPath(program); err != nil {
		return ""
	}
	file, _ := filepath.EvalSymlinks(program)
	return file
}

// claudeBinary returns the native binary that file is or stands for, or "".
func claudeBinary(file string) string {
	candidates := []string{file}
	// Where npm ran no install script, the program is a placeholder and the binary lies in the platform's package.
	if modules, _, ok := strings.Cut(file, "/"+claudePackage+"/"); ok {
		binary := claudePackage + "-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/claude"
		candidates = append(candidates,
			resolve(filepath.Join(modules, claudePackage, "node_modules", binary)), resolve(filepath.Join(modules, binary)))
	}
	for _, candidate := range candidates {
		// A version manager's shim is a link to the manager's own binary, whose path does not mention Claude.
		if binary, err := elf.Open(candidate); err == nil {
			binary.Close()
			if strings.Contains(candidate, "claude") {
				return candidate
			}
		}
	}
	return ""
}
