//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/reins-dev/reins/internal/git"
)

const (
	forgeAddress = "127.0.0.1:3000"
	forgeURL     = "http://" + forgeAddress + "/team/chaos"
	// Every unluckyPull-th pull request loses its reply, and is closed for closedFor before someone reopens it.
	// Nothing but looking for it then keeps a repeated delivery from opening another.
	unluckyPull = 4
	closedFor   = 10 * time.Second

	projectSettings = "agent: worker\nagents:\n  worker: {adapter: command, run: sh agent.sh}\nattempts: 3\ndelivery: gitea\n"
)

// forge stands in for Gitea: real git over HTTP, whose reflog records every ref update, and the API of pull requests.
type forge struct {
	t   *trial
	dir string

	mu    sync.Mutex
	pulls map[string]*pull // by branch
	count int64
}

type pull struct {
	gitea.PullRequest
	reopens time.Time
}

func startForge(t *trial) (*forge, error) {
	root, source := t.path("disks", "forge"), t.path("disks", "source")
	f := &forge{t: t, dir: filepath.Join(root, "team", "chaos.git"), pulls: map[string]*pull{}}
	program, err := exec.LookPath("git")
	err = errors.Join(err, os.Mkdir(source, 0o700),
		os.WriteFile(filepath.Join(source, "reins.yaml"), []byte(projectSettings), 0o600),
		os.WriteFile(filepath.Join(source, "agent.sh"), []byte(t.agents.script()), 0o600))
	for _, args := range [][]string{
		{"init", "-b", "main"},
		{"add", "."},
		{"commit", "-m", "Start"},
		{"clone", "--bare", "-c", "core.logAllRefUpdates=always", "-c", "http.receivePack=true", "-c", "receive.autoGC=false", "-c", "receive.denyDeletes=true", ".", f.dir},
	} {
		err = errors.Join(err, git.Command{Dir: source, Config: []string{"user.name=author", "user.email=author@example.com"}}.Run(t.ctx, args...))
	}
	listener, listenErr := net.Listen("tcp", forgeAddress)
	if err := errors.Join(err, listenErr); err != nil {
		return nil, err
	}
	const api = "/api/v1/repos/team/chaos"
	routes := http.NewServeMux()
	routes.Handle("/team/", &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: root, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
		Logger: t.log, Stderr: t.log.Writer(),
	})
	routes.Handle("GET "+api, f.answer(func(*http.Request) (int, any) { return http.StatusOK, gitea.Repository{} }))
	routes.Handle("GET "+api+"/pulls/main/{branch...}", f.answer(f.find))
	routes.Handle("POST "+api+"/pulls", f.answer(f.open))
	routes.Handle("PATCH "+api+"/pulls/{number}", f.answer(func(*http.Request) (int, any) { return http.StatusCreated, gitea.PullRequest{} }))
	go func() { t.must(http.Serve(listener, routes)) }()
	return f, nil
}

func (f *forge) answer(handle func(*http.Request) (status int, body any)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		status, body := handle(request)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the caller may have been killed
	}
}

func (f *forge) find(request *http.Request) (int, any) {
	found := f.pulls[request.PathValue("branch")]
	if found == nil {
		return http.StatusNotFound, struct{}{}
	}
	if found.State = gitea.StateClosed; time.Now().After(found.reopens) {
		found.State = gitea.StateOpen
	}
	return http.StatusOK, found.PullRequest
}

// open refuses only the twin of a pull request that is open, as Gitea does.
func (f *forge) open(request *http.Request) (int, any) {
	var asked gitea.CreatePullRequestOption
	if json.NewDecoder(request.Body).Decode(&asked) != nil {
		return http.StatusBadRequest, struct{}{}
	}
	tip, err := git.Command{Dir: f.dir}.Output(f.t.ctx, "rev-parse", "--verify", "refs/heads/"+asked.Head)
	if earlier := f.pulls[asked.Head]; err != nil || earlier != nil && time.Now().After(earlier.reopens) {
		return http.StatusConflict, struct{}{}
	} else if earlier != nil {
		f.t.violate(checkDelivery, "%s got a second pull request", asked.Head)
	}
	f.count++
	opened := &pull{PullRequest: gitea.PullRequest{
		Index: f.count, HTMLURL: fmt.Sprintf("%s/pulls/%d", forgeURL, f.count), State: gitea.StateOpen, Body: asked.Body,
		Head: &gitea.PRBranchInfo{Name: asked.Head, Sha: tip}, Base: &gitea.PRBranchInfo{Name: asked.Base},
	}}
	if f.pulls[asked.Head] = opened; f.count%unluckyPull == 0 {
		opened.reopens = time.Now().Add(closedFor)
		return http.StatusBadGateway, struct{}{}
	}
	return http.StatusCreated, opened.PullRequest
}

func (f *forge) pullURL(branch string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if found := f.pulls[branch]; found != nil {
		return found.HTMLURL
	}
	return ""
}

// push is one update of a ref.
type push struct{ commit, tree, parents string }

// pushes returns every update since the start, newest first, by ref.
func (f *forge) pushes() (map[string][]push, error) {
	out, err := git.Command{Dir: f.dir}.Output(f.t.ctx, "log", "--walk-reflogs", "--glob=refs/*", "--grep-reflog=^push", "--format=%gD %H %T %P")
	all := map[string][]push{}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		ref, _, _ := strings.Cut(fields[0], "@")
		all[ref] = append(all[ref], push{fields[1], fields[2], strings.Join(fields[3:], " ")})
	}
	return all, err
}
