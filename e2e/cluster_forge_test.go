//go:build integration

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/forgetest"
	"github.com/reins-dev/reins/internal/reinstest"
)

func TestAPausedLeaderThatWakesAfterItsSuccessorDeliveredOpensNoSecondPullRequest(t *testing.T) {
	t.Parallel()
	forge := forgetest.Gitea(t)
	for name, stale := range map[string]*regexp.Regexp{
		"told-that-there-is-none": regexp.MustCompile(`^GET .*/pulls`), "opening-it": regexp.MustCompile(`^POST .*/pulls$`),
	} {
		t.Run(name, func(t *testing.T) {
			f := stageFleet(t, "delivery: gitea\n", script(does(fix))).grow(3)
			h := hosted{scene: f.scene, remote: forge.CreateRepository(t, name, f.repo)}
			held, release := make(chan struct{}), make(chan struct{})
			f.Must("project", "add", "hosted", holdingReply(t, h.remote.URL, stale, held, release)+".git", "--token-file", tokenFile(t, forge.Token))
			id := f.review("--project=hosted").Id
			leader, followers := f.roles()
			f.use(followers...)
			approval := f.Begin("approve", id, "--json")
			reinstest.Await(t, "the leader to ask the forge", func() bool { return reinstest.Closed(held) })

			resume := leader.Pause()
			task := approval.Reaches(done)
			h.requirePull(task)
			close(release)
			resume()
			require.EqualExportedValues(t, task, leader.Owner().Show(id))
			f.requireMembers(f.cluster.Voters...)
			leader.Stop() // which waits for its delivery to end
			h.requirePull(task)
		})
	}
}

// holdingReply returns another address for a repository. There, the reply to the first request that matches closes
// held, and waits for release.
func holdingReply(t *testing.T, repository string, match *regexp.Regexp, held, release chan struct{}) string {
	address, err := url.Parse(repository)
	require.NoError(t, err)
	var met atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: address.Scheme, Host: address.Host})
	proxy.ModifyResponse = func(reply *http.Response) error {
		if match.MatchString(reply.Request.Method+" "+reply.Request.URL.Path) && !met.Swap(true) {
			close(held)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL + address.Path
}
