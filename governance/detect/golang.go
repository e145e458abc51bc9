package detect

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/reins-dev/reins/internal/registries"
)

func proposeGo(p *project) error {
	modules := []string{"."}
	if p.manifest == "go.work" {
		work, err := modfile.ParseWork(p.manifest, p.read(p.manifest), nil)
		if err != nil {
			return p.unreadable(p.manifest, err)
		}
		modules = nil
		for _, use := range work.Use {
			if !filepath.IsLocal(use.Path) {
				p.note("go.work uses %s, which is outside the project and will not be in the sandbox.", use.Path)
				continue
			}
			modules = append(modules, path.Clean(use.Path))
		}
	}
	for _, file := range p.files() {
		if dir := path.Dir(file); path.Base(file) == "go.mod" && !slices.Contains(modules, dir) && !isAside(dir) {
			p.note("Some folders are Go modules of their own, which the Go validators do not enter. Add a validator for each that matters.")
		}
	}
	// In a workspace too, ./... stops at the edge of a module.
	var packages string
	for _, module := range modules {
		packages += " " + quote("./"+path.Join(module, "..."))
	}

	if p.has("vendor/modules.txt") {
		p.traits = append(p.traits, "vendored")
	} else {
		p.addSetup("go mod download")
	}
	p.addValidator("build", "go build -o /dev/null"+packages)
	p.addValidator("test", "go test -count=1"+packages) // never a cached pass

	p.allowRegistries(registries.Go, publicGoProxy, publicGoStorage)
	if p.registries.Env["GOSUMDB"] == "" {
		p.allow(publicGoSums)
	}
	if p.registries.Env["GOPRIVATE"] != "" || p.registries.Env["GONOPROXY"] != "" || strings.HasPrefix(p.registries.Env["GOPROXY"], "direct") {
		p.note("Your Go settings fetch some modules straight from their hosts. If this project uses any, add those hosts to network.allow.")
	}
	return nil
}
