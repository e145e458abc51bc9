package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/modeltest"
	"github.com/reins-dev/reins/internal/reinstest"
	"github.com/reins-dev/reins/wire/client"
)

const (
	noSlots = "--slots=0"
	// shortLease is for tests that wait for a lease to lapse. It still outlasts a hiccup of a busy machine.
	shortLease = "cluster: {lease: 6s}"
	removed    = "has been removed from its cluster"
)

// fleet is a scene whose user is an admin at a machine with no node, and is given every voter's address.
type fleet struct {
	*scene
	cluster *reinstest.Cluster
}

// stageFleet returns a fleet with no node yet.
func stageFleet(t *testing.T, settings string, model modeltest.Options) *fleet {
	t.Helper()
	t.Parallel()
	f := &fleet{stage(t, settings, model), reinstest.NewCluster(t)}
	f.cluster.Env = []string{"ANTHROPIC_BASE_URL=" + f.model.URL, "ANTHROPIC_API_KEY=" + f.key}
	return f
}

// startFleet returns a fleet of voters that have no slots, which delivers to branches.
func startFleet(t *testing.T, voters int, plays ...play) *fleet {
	t.Helper()
	return stageFleet(t, toBranch, script(plays...)).grow(voters, noSlots)
}

// grow founds the cluster, and adds the repository by its URL as the project "shop".
func (f *fleet) grow(voters int, flags ...string) *fleet {
	f.t.Helper()
	f.cluster.Found(f.cluster.Machine(flags...))
	for range voters - 1 {
		f.cluster.AddVoter(flags...)
	}
	f.use(f.cluster.Voters...)
	f.Must("project", "add", "shop", f.repo.URL())
	return f
}

// use points the user at these voters, in this order.
func (f *fleet) use(voters ...*reinstest.Member) {
	f.User = f.node.User(f.repo.Dir).With("REINS_ADDR="+reinstest.Addresses(voters...), "REINS_TOKEN="+f.cluster.Token())
}

func (f *fleet) client(voters ...*reinstest.Member) *client.Client {
	c := client.New(reinstest.Addresses(voters...), f.cluster.Token(), client.WithPatience(reinstest.Patience))
	f.t.Cleanup(c.Close)
	return c
}

// roles returns the leader, and the other voters.
func (f *fleet) roles() (*reinstest.Member, []*reinstest.Member) {
	f.t.Helper()
	leader := f.cluster.Leader()
	return leader, f.cluster.Besides(leader)
}

func (f *fleet) submit(flags ...string) string {
	f.t.Helper()
	return f.scene.submit(slices.Concat([]string{"--project=shop"}, flags)...)
}

func (f *fleet) review(flags ...string) *reinsv1.Task {
	f.t.Helper()
	return f.scene.review(slices.Concat([]string{"--project=shop"}, flags)...)
}

// requireMembers checks who belongs to the cluster, and that the voters among them hold one state.
func (f *fleet) requireMembers(members ...*reinstest.Member) {
	f.t.Helper()
	var ids []string
	for _, member := range members {
		ids = append(ids, member.ID)
		member.AwaitSeen(reinsv1.NodeAlive)
	}
	require.ElementsMatch(f.t, ids, f.cluster.IDs())
	f.Must("cluster", "status", "--verify")
}

// placesOf returns the node of each run.
func placesOf(task *reinsv1.Task) (nodes []string) {
	for _, run := range task.Runs {
		nodes = append(nodes, run.Node)
	}
	return nodes
}
