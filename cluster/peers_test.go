package cluster

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/id"
	"github.com/reins-dev/reins/internal/problem"
	"github.com/reins-dev/reins/persistence"
)

func newSettings(t *testing.T, invitation string) Settings {
	return Settings{
		NodeID: id.New("n"), DataDir: t.TempDir(), Listen: "127.0.0.1:0", Join: invitation,
		Presence: &reinsv1.Presence{}, CertificateLifetime: time.Hour, Log: slog.New(slog.DiscardHandler),
	}
}

func startSelf(t *testing.T, settings Settings) *Self {
	self, err := Start(t.Context(), settings)
	require.NoError(t, err)
	t.Cleanup(self.Close)
	return self
}

// found returns a cluster of one, with a port, once it leads.
func found(t *testing.T) *Voter {
	t.Parallel()
	settings := newSettings(t, "")
	state, err := persistence.OpenState(settings.DataDir, settings.Log)
	require.NoError(t, err)
	blobs, err := persistence.OpenBlobs(settings.DataDir)
	require.NoError(t, err)
	v, err := Open(startSelf(t, settings), Config{State: state, Blobs: blobs, SnapshotBytes: 1 << 30})
	require.NoError(t, err)
	var leading sync.WaitGroup
	leads := make(chan struct{})
	announce := sync.OnceFunc(func() { close(leads) })
	leading.Go(func() { v.Lead(t.Context(), func(context.Context, uint64) { announce() }) })
	t.Cleanup(func() {
		leading.Wait()
		require.NoError(t, v.Close())
		require.NoError(t, state.Close())
	})
	<-leads
	return v
}

func invite(t *testing.T, v *Voter, role string) string {
	invitation, err := v.Invite(role, time.Now().Add(time.Hour))
	require.NoError(t, err)
	return invitation
}

func TestOnlyAVotersCertificateReachesRaft(t *testing.T) {
	v := found(t)
	answers := func(role string) bool {
		peer := &Voter{self: startSelf(t, newSettings(t, invite(t, v, role))), ctx: t.Context()}
		wire := newTransport(peer, v.raftSettings().Logger)
		defer wire.Close()
		request := &raft.RequestPreVoteRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(peer.self.ID)}}
		return wire.RequestPreVote(raft.ServerID(v.self.ID), raft.ServerAddress(v.self.ID), request, &raft.RequestPreVoteResponse{}) == nil
	}
	require.False(t, answers(reinsv1.RoleWorker))
	require.True(t, answers(reinsv1.RoleVoter))
}

func TestAJoinWithAnotherVersionOrRoleIsRefusedAndUsesNoInvitation(t *testing.T) {
	v := found(t)
	token, newcomer := invite(t, v, reinsv1.RoleWorker), startSelf(t, newSettings(t, ""))
	invitation, _, err := parseInvitation(token)
	require.NoError(t, err)
	for _, c := range []struct {
		role, why        string
		protocol, format uint32
	}{
		{reinsv1.RoleWorker, "install Reins", ProtocolVersion + 1, persistence.FormatVersion},
		{reinsv1.RoleWorker, "install Reins", ProtocolVersion, persistence.FormatVersion + 1},
		{reinsv1.RoleVoter, "did not issue", ProtocolVersion, persistence.FormatVersion},
	} {
		_, err := newcomer.askToJoin(t.Context(), v.self.advertised, &reinsv1.JoinRequest{
			Invitation: invitation, PublicKey: newcomer.publicKey(), ProtocolVersion: c.protocol, FormatVersion: c.format,
			Member: &reinsv1.Member{Id: newcomer.ID, Role: c.role, ClusterAddress: newcomer.advertised},
		})
		require.ErrorContains(t, err, c.why)
		require.Equal(t, problem.Invalid, problem.KindOf(err))
	}
	require.Len(t, v.state.Members(), 1)
	require.Empty(t, startSelf(t, newSettings(t, token)).RootKey())
}

func TestAnInvitationIsShownOnlyToItsOwnCluster(t *testing.T) {
	v := found(t)
	invitation, _, err := parseInvitation(invite(t, v, reinsv1.RoleVoter))
	require.NoError(t, err)
	stranger, newcomer := startSelf(t, newSettings(t, "")), startSelf(t, newSettings(t, ""))
	_, err = newcomer.askToJoin(t.Context(), stranger.advertised, &reinsv1.JoinRequest{Invitation: invitation})
	require.ErrorContains(t, err, "another cluster")
}

// After a long partition each side has forgotten the other, which is also how a node starts.
func TestGossipHealsBetweenNodesThatKnowNothingOfEachOther(t *testing.T) {
	v := found(t)
	settings := newSettings(t, invite(t, v, reinsv1.RoleWorker))
	worker := startSelf(t, settings)
	require.NoError(t, worker.directory.learn([]*reinsv1.Member{{Id: v.self.ID, Role: reinsv1.RoleVoter}}))
	worker.Close()
	settings.Presence = &reinsv1.Presence{Slots: 7}
	worker = startSelf(t, settings) // on another port, and with no address for the voter
	met := func() bool {
		return worker.directory.presence(v.self.ID) != nil && v.self.directory.presence(worker.ID).GetSlots() == 7
	}
	require.Never(t, met, rejoinInterval, 10*time.Millisecond)

	require.NoError(t, worker.directory.learn(v.state.Members()))
	require.Eventually(t, met, time.Minute, 10*time.Millisecond)
}

func TestAVoterThatStartsAgainLooksForWorkersThatNeverMissedIt(t *testing.T) {
	v := found(t)
	worker := startSelf(t, newSettings(t, invite(t, v, reinsv1.RoleWorker)))
	settings := v.self.settings
	settings.Listen = "127.0.0.1:0" // where the worker does not look
	again := startSelf(t, settings)
	require.Eventually(t, func() bool { return again.directory.presence(worker.ID) != nil }, time.Minute, 10*time.Millisecond)
}

func TestLabelsTooLargeToGossipAreRefusedAndLeaveNoMemberBehind(t *testing.T) {
	v := found(t)
	settings := newSettings(t, invite(t, v, reinsv1.RoleVoter))
	settings.Presence.Labels = []string{strings.Repeat("x", 512)}
	_, err := Start(t.Context(), settings)
	require.ErrorContains(t, err, "fewer or shorter labels")
	require.Len(t, v.state.Members(), 1)
}

func FuzzParseInvitation(f *testing.F) {
	for _, seed := range []string{"", invitationPrefix, invitationPrefix + "EgNhOjEaAwoBbiIBcw\n", invitationPrefix + "GgH_", "reins_token"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		invitation, grant, err := parseInvitation(token)
		if err != nil {
			require.ErrorIs(t, err, errBadInvitation)
			return
		}
		require.NotNil(t, grant)
		require.NotEmpty(t, invitation.Addresses)
		require.NotEmpty(t, invitation.Signature)
	})
}

func TestAUsedInvitationGivesNothingToWhoeverRepeatsItsRequest(t *testing.T) {
	v := found(t)
	token := invite(t, v, reinsv1.RoleVoter)
	joined, other := startSelf(t, newSettings(t, token)), startSelf(t, newSettings(t, ""))
	invitation, _, err := parseInvitation(token)
	require.NoError(t, err)
	request := &reinsv1.JoinRequest{
		Invitation: invitation, PublicKey: joined.publicKey(), ProtocolVersion: ProtocolVersion, FormatVersion: persistence.FormatVersion,
		Member: joined.member(),
	}
	_, err = other.askToJoin(t.Context(), v.self.advertised, request)
	require.ErrorContains(t, err, "does not come from the node")
}
