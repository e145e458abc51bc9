package cluster

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// A dying process may still accept a connection for a moment, so it is tried a few times.
	leaderChecks     = 5
	leaderCheckPause = 10 * time.Millisecond
	// campaignStagger lets one follower finish its election before the next begins, so that votes do not split.
	campaignStagger = 100 * time.Millisecond
)

// checkLeader runs when a voter's connection closes. If that was the leader and its machine now refuses
// connections, its process has ended, and this node stands for election without waiting for the timeout.
// An election is always safe, so being wrong costs only a change of leader.
func (v *Voter) checkLeader(closed string) {
	known := v.leader.Load()
	if known.id != closed || closed == v.self.ID || !known.checking.CompareAndSwap(false, true) {
		return
	}
	if !v.refuses(closed) {
		known.checking.Store(false)
		return
	}
	rank := slices.Index(slices.DeleteFunc(v.votes(), func(id string) bool { return id == closed }), v.self.ID)
	if rank < 0 {
		return
	}
	select {
	case <-time.After(time.Duration(rank) * campaignStagger):
	case <-v.ctx.Done():
		return
	}
	if _, leader := v.raft.LeaderWithID(); leader == "" || string(leader) == closed {
		// Raft has no call for this, but takes the message by which a leader hands over.
		request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
		_ = v.transport.TimeoutNow(raft.ServerID(v.self.ID), raft.ServerAddress(v.self.ID), request, &raft.TimeoutNowResponse{})
	}
}

func (v *Voter) refuses(id string) bool {
	for range leaderChecks {
		conn, err := v.self.dial(v.ctx, id, protocolPeer)
		if errors.Is(err, syscall.ECONNREFUSED) {
			return true
		}
		if err == nil {
			_ = conn.Close()
			return false
		}
		time.Sleep(leaderCheckPause)
	}
	return false
}
