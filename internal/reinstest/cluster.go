package reinstest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/contracts/reinsv1/reinsv1connect"
)

// statusTimeout gives up on a voter that is paused, so that another is asked.
const statusTimeout = 3 * time.Second

// Cluster is machines on this one, each with a loopback address of its own. Its fields count for machines added later.
type Cluster struct {
	// Config and Env are added to each node's own.
	Config string
	Env    []string
	// Relayed puts a relay in front of each cluster port, which Cut needs. A dead node's port then still accepts.
	Relayed bool
	// Voters is every voter that was founded or joined, also those that have gone since.
	Voters []*Member

	t     testing.TB
	token string
	wires wires
}

// Member is a machine that is, or is to be, in a cluster. It keeps its ports over restarts.
type Member struct {
	*Node
	// ID is set once the node has been a member.
	ID string
	// API is its --listen, and Peers where other nodes reach it.
	API, Peers string

	cluster *Cluster
	ip      string
}

// NewCluster returns a cluster with no node.
func NewCluster(t testing.TB) *Cluster { return &Cluster{t: t} }

// Machine returns a node that has not started. flags are added to `reins serve`.
func (c *Cluster) Machine(flags ...string) *Member {
	c.t.Helper()
	m := &Member{Node: NewNode(c.t), cluster: c}
	m.Config, m.Env, m.Flags = c.Config, append(m.Env, c.Env...), flags
	m.Move()
	return m
}

// Move gives the machine other addresses, from its next start.
func (m *Member) Move() {
	m.t.Helper()
	// Nothing else takes a port on such an address, so a node finds its own free again after a restart.
	m.ip = fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254))
	api, port := m.listen(), m.listen()
	defer api.Close()
	defer port.Close()
	m.API, m.Peers = api.Addr().String(), port.Addr().String()
	m.Flags = append(m.Flags, "--listen", m.API, "--cluster-listen", m.Peers)
	if m.cluster.Relayed {
		relay := m.listen()
		m.cluster.wires.relay(m.t, relay, m.Peers)
		m.Peers = relay.Addr().String()
		m.Flags = append(m.Flags, "--advertise", m.Peers)
	}
}

func (m *Member) listen() net.Listener {
	listener, err := net.Listen("tcp", m.ip+":0")
	require.NoError(m.t, err)
	return listener
}

// Found starts a machine as the cluster's first voter.
func (c *Cluster) Found(m *Member) *Member {
	c.t.Helper()
	m.Start()
	m.identify()
	c.Voters, c.token = []*Member{m}, m.Token()
	return m
}

// Invite returns an invitation. flags are added to `reins cluster invite`.
func (c *Cluster) Invite(flags ...string) string {
	c.t.Helper()
	return strings.TrimSpace(c.Leader().Owner().Must(append([]string{"cluster", "invite"}, flags...)...))
}

// AddVoter joins a new machine, and returns once it has a vote.
func (c *Cluster) AddVoter(flags ...string) *Member {
	c.t.Helper()
	m := c.Join(c.Machine(flags...), c.Invite())
	c.Voters = append(c.Voters, m)
	return m
}

// AddWorker joins a new machine, and returns once it can be given runs.
func (c *Cluster) AddWorker(flags ...string) *Member {
	c.t.Helper()
	return c.Join(c.Machine(flags...), c.Invite("--worker"))
}

// Join starts a machine with an invitation, which it also gets at every later start.
func (c *Cluster) Join(m *Member, invitation string) *Member {
	c.t.Helper()
	m.Flags = append(m.Flags, "--join", invitation)
	m.Start()
	m.identify()
	m.AwaitSeen(reinsv1.NodeAlive)
	return m
}

func (m *Member) identify() {
	data, err := os.ReadFile(filepath.Join(m.Data, "format.json"))
	require.NoError(m.t, err)
	m.ID = gjson.GetBytes(data, "node").String()
}

// Owner returns the machine's owner, who uses its own node.
func (m *Member) Owner() User { return m.User(m.dir) }

// Token returns an admin's token.
func (c *Cluster) Token() string { return c.token }

// Addresses returns the value of REINS_ADDR for these voters.
func Addresses(voters ...*Member) string {
	var addresses []string
	for _, voter := range voters {
		addresses = append(addresses, voter.API)
	}
	return strings.Join(addresses, ",")
}

// Status returns the nodes, once a leader lists them. It calls the API, which costs less to repeat than a verb.
func (c *Cluster) Status() (nodes []*reinsv1.Node) {
	c.t.Helper()
	Await(c.t, "a leader to list the nodes", func() bool {
		return slices.ContainsFunc(c.Voters, func(voter *Member) bool {
			ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
			defer cancel()
			request := connect.NewRequest(&reinsv1.GetClusterRequest{})
			request.Header().Set("Authorization", "Bearer "+c.token)
			response, err := reinsv1connect.NewConductorServiceClient(direct, "http://"+voter.API).GetCluster(ctx, request)
			if err == nil {
				nodes = response.Msg.Nodes
			}
			return err == nil
		})
	})
	return nodes
}

// direct uses no proxy, whatever the environment says.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// IDs returns the members' IDs.
func (c *Cluster) IDs() (ids []string) {
	c.t.Helper()
	for _, node := range c.Status() {
		ids = append(ids, node.Id)
	}
	return ids
}

// Leader returns the voter that leads now.
func (c *Cluster) Leader() (leader *Member) {
	c.t.Helper()
	Await(c.t, "a leader that is a member", func() bool {
		nodes := c.Status()
		for _, voter := range c.Voters {
			if slices.ContainsFunc(nodes, func(node *reinsv1.Node) bool { return node.Leader && node.Id == voter.ID }) {
				leader = voter
			}
		}
		return leader != nil
	})
	return leader
}

// Besides returns the voters other than this one.
func (c *Cluster) Besides(voter *Member) []*Member {
	return slices.DeleteFunc(slices.Clone(c.Voters), func(other *Member) bool { return other == voter })
}

// AwaitSeen returns the node as the leader lists it, once that is in this state.
func (m *Member) AwaitSeen(state string) (seen *reinsv1.Node) {
	m.t.Helper()
	Await(m.t, "node "+m.ID+" to be "+state, func() bool {
		return slices.ContainsFunc(m.cluster.Status(), func(node *reinsv1.Node) bool {
			seen = node
			return node.Id == m.ID && node.State == state
		})
	})
	return seen
}

// Serve runs `reins serve` as a verb, for a node that is expected to refuse or to stop by itself.
func (m *Member) Serve(flags ...string) *Command {
	m.t.Helper()
	return m.Owner().Begin(slices.Concat([]string{"serve"}, m.Flags, flags)...)
}

// AwaitExit returns once the node has stopped by itself.
func (m *Member) AwaitExit() {
	m.t.Helper()
	m.awaitExit()
}

// Pause freezes the node until resume is called. Its Harnesses go on.
func (m *Member) Pause() (resume func()) {
	m.t.Helper()
	require.NoError(m.t, m.process.Signal(syscall.SIGSTOP))
	return func() { require.NoError(m.t, m.process.Signal(syscall.SIGCONT)) }
}

// Cut stops all traffic between the machine and its peers, until heal is called. Its API can still be reached.
func (m *Member) Cut() (heal func()) {
	m.t.Helper()
	require.True(m.t, m.cluster.Relayed, "only a relayed cluster can be cut")
	return m.cluster.wires.cut(m.ip)
}

// HasAgent reports whether an agent is alive on the machine.
func (m *Member) HasAgent() bool {
	return slices.ContainsFunc(m.Processes(), func(p Process) bool { return strings.HasPrefix(p.Command, Agent(m.t)+" ") })
}
