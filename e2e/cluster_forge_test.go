//go:build integration

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/forgetest"
	"github.com/reins-dev/reins/internal/reinstest"
)

func TestAPausedLeaderThatWakesAfterItsSuccessorDeliveredOpensNoSecondPullRequest(t *testing.T) {
	t.Parallel()
	forge := forgetest.Gitea(t)
	for name, hold := range map[string]func(*forgetest.Proxy) (<-chan struct{}, func()){
		"request-held": (*forgetest.Proxy).HoldRequest, "reply-held": (*forgetest.Proxy).HoldReply,
	} {
		t.Run(name, func(t *testing.T) {
			f := stageFleet(t, "delivery: gitea\n", script(does(fix))).grow(3)
			h := hosted{f.scene, forge.CreateRepository(t, name, f.repo), forge.Proxy(t)}
			f.Must("project", "add", "hosted", h.remote.URL+".git", "--forge-url", h.proxy.Route(h.remote.URL), "--token-file", tokenFile(t, forge.Token))
			id := f.review("--project=hosted").Id
			leader, followers := f.roles()
			f.use(followers...)
			held, release := hold(h.proxy)
			approval := f.Begin("approve", id, "--json")
			reinstest.Await(t, "the leader to ask for the pull request", func() bool { return reinstest.Closed(held) })

			resume := leader.Pause()
			task := approval.Reaches(done)
			h.requirePull(task)
			release()
			resume()
			require.EqualExportedValues(t, task, leader.Owner().Show(id))
			f.requireMembers(f.cluster.Voters...)
			leader.Stop() // which waits for its delivery to end
			h.requirePull(task)
		})
	}
}
