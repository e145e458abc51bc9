package forgetest

import (
	"crypto/rand"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/git"
)

// gitHub stands in for a GitHub Enterprise Server: real git at /OWNER/NAME.git, and the API under /api/v3.
type gitHub struct {
	Forge
	t testing.TB

	mu    sync.Mutex
	repos map[string]*gitHubRepo
}

type gitHubRepo struct {
	id       int
	name     string
	archived bool
	git      git.Command
	pulls    []*gitHubPull
}

// GitHub starts a stand-in for GitHub. A request or a reply that breaks GitHub's API description fails the test.
func GitHub(t testing.TB) *Forge {
	t.Helper()
	root := t.TempDir()
	g := &gitHub{t: t, repos: map[string]*gitHubRepo{}, Forge: Forge{
		Kind: reinsv1.DeliveryGitHub, User: user, Token: rand.Text(), ReadToken: rand.Text(), repositories: filepath.Join(root, user),
	}}
	described, mux := loadDescription(t), http.NewServeMux()
	for pattern, answer := range map[string]func(call) (int, any){
		"POST /user/repos":                                    g.createRepository,
		"GET /repos/{owner}/{repo}":                           g.editRepository,
		"PATCH /repos/{owner}/{repo}":                         g.editRepository,
		"GET /repos/{owner}/{repo}/pulls":                     g.listPulls,
		"POST /repos/{owner}/{repo}/pulls":                    g.createPull,
		"PATCH /repos/{owner}/{repo}/pulls/{pull_number}":     g.editPull,
		"PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge": g.mergePull,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(method+" /api/v3"+path, described.serve(method, path, g.authorized(answer)))
	}
	mux.HandleFunc("/api/v3/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the GitHub stand-in has no %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	mux.Handle("/"+user+"/{repo}/", g.gitHandler(root))
	g.URL = listen(t, mux)
	g.api = g.URL + "/api/v3"
	return &g.Forge
}

// call is an API request whose token is good, and whose repository exists if it names one.
type call struct {
	*http.Request
	in    object
	repo  *gitHubRepo
	reply http.Header
}

func (g *gitHub) authorized(answer func(call) (int, any)) operation {
	return func(header http.Header, r *http.Request, in object) (int, any) {
		g.mu.Lock()
		defer g.mu.Unlock()
		token, repo := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), g.repos[r.PathValue("repo")]
		switch {
		case token != g.Token && token != g.ReadToken:
			return http.StatusUnauthorized, object{"message": "Bad credentials"}
		case r.PathValue("repo") != "" && (repo == nil || r.PathValue("owner") != user):
			return http.StatusNotFound, object{"message": "Not Found"}
		case r.Method != http.MethodGet && token != g.Token:
			return http.StatusForbidden, object{"message": "Resource not accessible by personal access token"}
		}
		return answer(call{r, in, repo, header})
	}
}

func (g *gitHub) createRepository(c call) (int, any) {
	name := c.in["name"].(string)
	dir := filepath.Join(g.repositories, name+".git")
	repo := &gitHubRepo{id: len(g.repos) + 1, name: name, git: git.Command{Env: []string{"GIT_DIR=" + dir}}}
	g.run(git.Command{}, "init", "--quiet", "--bare", "--initial-branch=main", "--template=", dir)
	g.repos[name] = repo
	return http.StatusCreated, g.repository(repo)
}

func (g *gitHub) editRepository(c call) (int, any) {
	if archived, ok := c.in["archived"].(bool); ok {
		c.repo.archived = archived
	}
	return http.StatusOK, g.repository(c.repo)
}

func (g *gitHub) repository(repo *gitHubRepo) object {
	return object{
		"id": repo.id, "name": repo.name, "full_name": user + "/" + repo.name, "owner": object{"login": user}, "private": true,
		"archived": repo.archived, "default_branch": "main", "permissions": object{"admin": true, "push": true, "pull": true},
	}
}

// run outlives its request, as the work of a real server does.
func (g *gitHub) run(cmd git.Command, args ...string) string {
	out, err := cmd.Output(g.t.Context(), args...)
	if err != nil && g.t.Context().Err() == nil {
		g.t.Errorf("the GitHub stand-in: %v", err)
	}
	return out
}

func (g *gitHub) gitHandler(root string) http.HandlerFunc {
	program, err := exec.LookPath("git")
	require.NoError(g.t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Dir: root, Env: []string{
		"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + user, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
	}}
	return func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		repo := g.repos[strings.TrimSuffix(r.PathValue("repo"), ".git")]
		archived := repo != nil && repo.archived
		g.mu.Unlock()
		_, token, _ := r.BasicAuth()
		switch {
		case token != g.Token && token != g.ReadToken:
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
		case repo == nil:
			http.Error(w, "Repository not found.", http.StatusNotFound)
		case strings.HasSuffix(r.URL.String(), "git-receive-pack") && (archived || token != g.Token):
			http.Error(w, "Write access to repository not granted.", http.StatusForbidden)
		default:
			r.TransferEncoding = nil // the CGI handler refuses a chunked body, which git's backend reads to its end
			backend.ServeHTTP(w, r)
		}
	}
}
