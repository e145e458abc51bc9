package cluster

import (
	"context"
	"crypto/ed25519"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/persistence"
)

const (
	callHeartbeat = "heartbeat"
	// HeartbeatInterval is how often every node tells the leader that it is there.
	HeartbeatInterval = 500 * time.Millisecond
	heartbeatTimeout  = 3 * HeartbeatInterval
	// contactLife is how long after its last heartbeat a node is given runs.
	contactLife = 4 * HeartbeatInterval
)

// contact is when the leader last heard from a node.
type contact struct {
	term  uint64
	at    time.Time
	lacks []string
}

func (s *Self) member() *reinsv1.Member {
	return &reinsv1.Member{Id: s.ID, Role: s.Role(), ClusterAddress: s.advertised, Address: s.settings.Address}
}

// Heartbeat tells the leader where this node is, asks for the leases of runs, and renews the node's certificate if
// that is due. It returns ErrRemoved if the node is no longer a member.
func (s *Self) Heartbeat(ctx context.Context, runIDs []string) (*reinsv1.HeartbeatResponse, error) {
	if s.disowned.Load() {
		return nil, ErrRemoved
	}
	request := &reinsv1.HeartbeatRequest{ClusterAddress: s.advertised, Address: s.settings.Address, RunIds: runIDs}
	if s.settings.Lacks != nil {
		request.Lacks = s.settings.Lacks()
	}
	if credentials := s.credentials.Load(); credentials.renewalDue() {
		if request.RenewCertificate = credentials.rootKey == nil; !request.RenewCertificate {
			if err := s.useRootKey(credentials.rootKey); err != nil {
				return nil, err
			}
		}
	}
	response := &reinsv1.HeartbeatResponse{}
	ask := func(ctx context.Context, node string) error {
		ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
		defer cancel()
		return s.call(ctx, node, callHeartbeat, request, response)
	}
	var err error
	if s.voter.Load() != nil {
		err = s.AskLeader(ctx, ask)
	}
	if s.voter.Load() == nil || problem.KindOf(err) == problem.Unavailable { // Raft is silent to a voter that has moved, or has been removed
		err = s.findLeader(ctx, ask)
	}
	if problem.KindOf(err) == problem.Unauthenticated {
		return nil, ErrRemoved
	} else if err != nil {
		return nil, err
	}
	if len(response.Certificate) > 0 {
		err = errors.Join(persistence.WriteFile(s.path(certificateFile), response.Certificate), s.useChain(response.Certificate, &credentials{}))
	}
	// The leases hold whether or not this node could store what it learnt.
	if err := errors.Join(err, s.directory.learn(response.Members)); err != nil {
		s.settings.Log.Warn("the cluster's members or this node's certificate could not be stored", "error", err)
	}
	return response, nil
}

// NextHeartbeat returns when another heartbeat is due: after the interval, or at once for a new leader.
func (s *Self) NextHeartbeat(ctx context.Context) (wait func()) {
	var changed <-chan struct{}
	if v := s.voter.Load(); v != nil {
		changed = v.leader.Load().ctx.Done()
	}
	due := time.After(HeartbeatInterval)
	return func() {
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// HandleHeartbeats has the leader answer heartbeats. renew returns those of a node's runs that may go on.
func (v *Voter) HandleHeartbeats(lease time.Duration, renew func(ctx context.Context, node string, runIDs []string) ([]string, error)) {
	handle(v.self, callHeartbeat, Members, func(ctx context.Context, from Peer, request *reinsv1.HeartbeatRequest) (_ *reinsv1.HeartbeatResponse, err error) {
		term := v.raft.CurrentTerm()
		if !v.leads() {
			return nil, v.cannotLead(errors.New("it is not the leader"))
		}
		if v.barriers.caughtUp.Load() != term {
			if _, err := v.barrier(ctx); err != nil {
				return nil, err
			}
		}
		if from.ID != v.self.ID && v.state.Member(from.ID).GetRole() != from.Role {
			return nil, problem.Denied.Errorf("node %s is no member of this cluster: join again with a new invitation and an empty data folder", from.ID)
		}
		if err := v.record(&reinsv1.Member{Id: from.ID, Role: from.Role, ClusterAddress: request.ClusterAddress, Address: request.Address}); err != nil {
			return nil, err
		}
		v.heard.Store(from.ID, contact{term, time.Now(), request.Lacks})

		response := &reinsv1.HeartbeatResponse{Members: v.state.Members()}
		if len(v.members("")) > 1 {
			response.Lease = durationpb.New(lease)
		}
		if request.RenewCertificate && from.certificate != nil {
			key, _ := from.certificate.PublicKey.(ed25519.PublicKey)
			if response.Certificate, err = v.self.credentials.Load().authority.issueChain(from.ID, from.Role, key, v.self.settings.CertificateLifetime); err != nil {
				return nil, err
			}
		}
		if len(request.RunIds) > 0 {
			response.RunIds, err = renew(ctx, from.ID, request.RunIds)
		}
		return response, err
	})
}

// record commits a node's addresses if they have changed.
func (v *Voter) record(seen *reinsv1.Member) error {
	return v.changeMember(seen.Id, func(member *reinsv1.Member) {
		member.Role, member.ClusterAddress, member.Address = seen.Role, seen.ClusterAddress, seen.Address
	})
}

// changeMember commits what edit changes.
func (v *Voter) changeMember(id string, edit func(*reinsv1.Member)) error {
	for {
		stored := v.state.Member(id)
		member := &reinsv1.Member{Id: id}
		if stored != nil {
			member = proto.CloneOf(stored)
		}
		if edit(member); proto.Equal(member, stored) {
			return nil
		}
		member.Version++
		if err := v.Commit(&reinsv1.Entry{Member: member}); !errors.Is(err, persistence.ErrStaleVersion) {
			if err := v.self.directory.learn(v.state.Members()); err != nil { // the commit stands, and each heartbeat tries again
				v.self.settings.Log.Warn("the cluster's members could not be stored", "error", err)
			}
			return err
		}
	}
}

// presence returns what a node offers, or nil unless it has been heard from in this term and gossip agrees.
func (v *Voter) presence(id string) *reinsv1.Presence {
	found, _ := v.heard.Load(id)
	last, _ := found.(contact)
	presence := v.self.directory.presence(id)
	if id == v.self.ID {
		presence = v.self.settings.Presence
	} else if presence == nil || last.term != v.raft.CurrentTerm() || time.Since(last.at) > contactLife {
		return nil
	}
	return &reinsv1.Presence{Slots: presence.Slots, Labels: presence.Labels, Version: presence.Version, Lacks: last.lacks}
}

// Capacity returns, on the leader, the nodes that can be given runs now.
func (v *Voter) Capacity() map[string]*reinsv1.Presence {
	nodes := map[string]*reinsv1.Presence{}
	for _, member := range v.members("") {
		if presence := v.presence(member.Id); presence != nil && !member.Draining {
			nodes[member.Id] = presence
		}
	}
	return nodes
}
