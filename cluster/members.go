package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/fault"
	"github.com/reins-dev/reins/internal/problem"
)

const (
	callProbe         = "probe"
	reconcileInterval = 100 * time.Millisecond
	// promotionLag is how many entries a new voter may be behind when it gets its vote.
	promotionLag  = 2048
	probeTimeout  = time.Second
	digestTimeout = 10 * time.Minute
)

// members lists the members of a role, or of both for "", that have not been removed.
func (v *Voter) members(role string) []*reinsv1.Member {
	return slices.DeleteFunc(v.state.Members(), func(m *reinsv1.Member) bool { return m.Removed || role != "" && m.Role != role })
}

// reconcileOften brings Raft's configuration in line with the stored members, one step at a time. It works from
// stored state alone, so a new leader finishes what an old one began.
func (v *Voter) reconcileOften(ctx context.Context) {
	for tick := time.Tick(reconcileInterval); ; {
		servers := v.raft.GetConfiguration().Configuration().Servers
		for _, member := range v.state.Members() {
			if member.Role == reinsv1.RoleVoter {
				v.reconcile(ctx, member, servers)
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// reconcile ignores errors: the next round sees what is still to do.
func (v *Voter) reconcile(ctx context.Context, member *reinsv1.Member, servers []raft.Server) {
	id, address := raft.ServerID(member.Id), raft.ServerAddress(member.Id)
	at := slices.IndexFunc(servers, func(server raft.Server) bool { return server.ID == id })
	switch {
	case member.Removed && at >= 0:
		_ = v.raft.RemoveServer(id, 0, 0).Error()
	case member.Removed:
	case at < 0:
		_ = v.raft.AddNonvoter(id, address, 0, 0).Error()
	case servers[at].Suffrage != raft.Voter && v.presence(member.Id) != nil:
		// With no vote it holds up no commit, however long it takes to catch up.
		target := v.state.Head().AppliedIndex
		probe, err := v.probe(ctx, member.Id, false)
		if err == nil && probe.AppliedIndex > 0 && probe.AppliedIndex+promotionLag >= target && v.askToRepair(ctx, member.Id) == nil {
			fault.Point("member.promote")
			_ = v.raft.AddVoter(id, address, 0, 0).Error()
		}
	}
}

func (v *Voter) probe(ctx context.Context, id string, digest bool) (*reinsv1.ProbeResponse, error) {
	timeout := probeTimeout
	if digest {
		timeout = digestTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response := &reinsv1.ProbeResponse{}
	return response, v.self.call(ctx, id, callProbe, &reinsv1.ProbeRequest{StateDigest: digest}, response)
}

func (v *Voter) serveProbe(_ context.Context, _ Peer, request *reinsv1.ProbeRequest) (_ *reinsv1.ProbeResponse, err error) {
	response := &reinsv1.ProbeResponse{AppliedIndex: v.state.Head().AppliedIndex}
	if request.StateDigest {
		response.AppliedIndex, response.StateDigest, err = v.state.Digest()
	}
	return response, err
}

// Nodes describes every member, as the leader sees it.
func (v *Voter) Nodes(ctx context.Context, digests bool) *reinsv1.GetClusterResponse {
	response, votes := &reinsv1.GetClusterResponse{Term: v.raft.CurrentTerm()}, v.votes()
	var probes sync.WaitGroup
	for _, member := range v.members("") {
		presence := v.presence(member.Id)
		node := &reinsv1.Node{
			Id: member.Id, Role: member.Role, Leader: member.Id == v.self.ID, Address: member.Address, ClusterAddress: member.ClusterAddress,
			State: reinsv1.NodeAlive, Draining: member.Draining, Slots: presence.GetSlots(), Labels: presence.GetLabels(), Version: presence.GetVersion(),
			Lacks: presence.GetLacks(),
		}
		response.Nodes = append(response.Nodes, node)
		if presence == nil {
			node.State = reinsv1.NodeUnreachable
		}
		if member.Role != reinsv1.RoleVoter {
			continue
		}
		probes.Go(func() {
			probe, err := v.probe(ctx, member.Id, digests && presence != nil)
			node.AppliedIndex, node.StateDigest = probe.AppliedIndex, probe.StateDigest
			if err != nil {
				node.State = reinsv1.NodeUnreachable
			} else if node.State = reinsv1.NodeAlive; !slices.Contains(votes, member.Id) {
				node.State = reinsv1.NodeJoining
			}
		})
	}
	probes.Wait()
	return response
}

func (v *Voter) findMember(id string) (*reinsv1.Member, error) {
	if member := v.state.Member(id); member != nil {
		return member, nil
	}
	return nil, problem.NotFound.Errorf("there is no node %q: `reins cluster status` shows the IDs", id)
}

// Drain stops giving a node runs, or starts again.
func (v *Voter) Drain(id string, draining bool) error {
	if _, err := v.findMember(id); err != nil {
		return err
	}
	return v.changeMember(id, func(member *reinsv1.Member) { member.Draining = draining })
}

// Heard lists, on the leader, the nodes that are in touch.
func (v *Voter) Heard() (ids []string) {
	for _, member := range v.members("") {
		if v.presence(member.Id) != nil {
			ids = append(ids, member.Id)
		}
	}
	return ids
}

// Removed reports whether a node has been removed.
func (v *Voter) Removed(id string) bool { return v.state.Member(id).GetRemoved() }

// Remove takes a node out of the cluster for good. It can be repeated.
func (v *Voter) Remove(ctx context.Context, id string) error {
	v.changing.Lock()
	defer v.changing.Unlock()
	member, err := v.findMember(id)
	if err != nil {
		return err
	}
	if !member.Removed && slices.Contains(v.votes(), id) {
		if err := v.prepareToLose(ctx, id); err != nil {
			return err
		}
	}
	if err := v.changeMember(id, func(member *reinsv1.Member) { member.Removed = true }); err != nil || member.Role != reinsv1.RoleVoter {
		return err
	}
	fault.Point("member.remove")
	if err := v.raft.RemoveServer(raft.ServerID(id), 0, 0).Error(); err != nil {
		return v.cannotLead(err)
	}
	return nil
}

// prepareToLose returns nil once a majority of the other voters are there and hold every blob.
func (v *Voter) prepareToLose(ctx context.Context, id string) error {
	rest := slices.DeleteFunc(v.votes(), func(other string) bool { return other == id })
	if len(rest) == 0 {
		return problem.Conflict.Errorf("node %s is the only voter: add another first", id)
	}
	err := onMajority(rest, func(other string) error {
		if _, err := v.probe(ctx, other, false); err != nil {
			return err
		}
		return v.askToRepair(ctx, other)
	})
	if err != nil {
		return problem.Conflict.Errorf("without node %s, no majority of the voters would be there with all the evidence (%v): bring the others back first, or remove them instead", id, err)
	}
	return nil
}

// onMajority runs do for each node at once, and returns as soon as it has, or cannot have, succeeded for most.
func onMajority(nodes []string, do func(node string) error) error {
	results := make(chan error, len(nodes))
	for _, node := range nodes {
		go func() { results <- do(node) }()
	}
	for needed, spare := len(nodes)/2+1, (len(nodes)-1)/2; needed > 0; {
		if err := <-results; err == nil {
			needed--
		} else if spare--; spare < 0 {
			return err
		}
	}
	return nil
}
