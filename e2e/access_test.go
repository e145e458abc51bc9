package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/contracts/reinsv1/reinsv1connect"
	"github.com/reins-dev/reins/internal/reinstest"
	"github.com/reins-dev/reins/wire/client"
)

func (s *scene) address() string {
	s.t.Helper()
	address, err := s.node.Address()
	require.NoError(s.t, err)
	return address
}

func TestEachRoleCanDoOnlyItsPartAndIsNamedForIt(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix))
	s.Must("project", "add", "shop", ".")
	viewer, submitter, reviewer := s.as("auditor", "viewer"), s.as("developer", "submitter"), s.as("maintainer", "reviewer")

	require.Contains(t, viewer.Refused(2, "run", job), "submitter role")
	id := submitter.Reaches(waitingHuman, "run", job).Id
	require.Contains(t, viewer.Must("task", "diff", id), "+right")
	require.Contains(t, viewer.Refused(2, "task", "cancel", id), "submitter role")
	require.Contains(t, submitter.Refused(2, "approve", id), "reviewer role")
	require.Contains(t, reviewer.Refused(2, "token", "create", "friend"), "admin role")
	require.Contains(t, reviewer.Refused(2, "stop"), "admin role")
	require.Empty(t, s.branches())

	task := reviewer.Reaches(done, "approve", id)
	require.Equal(t, "developer", task.Submitter)
	require.Equal(t, "maintainer", task.Approvals[0].Principal)
	require.Equal(t, "maintainer", s.Timeline(id).Of("approval.decided")[0].Principal)
}

func TestATokenIsShownOnceAndWorksUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	created := &reinsv1.CreateTokenResponse{}
	s.JSON(created, "token", "create", "reviewer")
	elsewhere := reinstest.NewNode(t).User(t.TempDir()).With("REINS_ADDR="+s.address(), "REINS_TOKEN="+created.Token)
	require.Contains(t, elsewhere.Must("status"), "reviewer")
	require.NotContains(t, s.Must("token", "list", "--json"), created.Token)

	s.Must("token", "revoke", created.Id)
	require.Contains(t, elsewhere.Refused(2, "status"), "revoked")
	s.node.Stop()
	s.requireNotStored(created.Token)
}

func TestNoTokenCanBeNamedAfterReinsItself(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	for _, name := range []string{"reins", "reins:supervisor", "reviewer\nReins-Approved-By: admin"} {
		require.Contains(t, s.Refused(2, "token", "create", name), "cannot name a principal")
	}
}

func TestTheAPIAndTheEventStreamAlwaysNeedAToken(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	status := func(method, path, token string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.address()+path, strings.NewReader("{}"))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/json")
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	require.Equal(t, http.StatusOK, status(http.MethodPost, reinsv1connect.ConductorServiceListTasksProcedure, s.node.Token()))
	for _, token := range []string{"", "reins_unknown"} {
		require.Equal(t, http.StatusUnauthorized, status(http.MethodPost, reinsv1connect.ConductorServiceListTasksProcedure, token))
		require.Equal(t, http.StatusUnauthorized, status(http.MethodGet, "/v1/events", token))
	}
}

func TestTheEventStreamResumesAcrossKillWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	s := start(t, toBranch, does(fix).until(gate))
	api := client.New(s.address(), s.node.Token(), client.WithLocator(s.node.Address), client.WithPatience(reinstest.Patience))
	defer api.Close()
	id := s.submit()

	var streamed reinstest.Timeline
	for event, err := range api.Events(t.Context(), client.EventOptions{}) {
		require.NoError(t, err)
		streamed = append(streamed, event)
		require.EqualValues(t, len(streamed), event.Sequence)
		if event.Type == "task.done" {
			break
		}
		switch event.Type {
		case "agent.run.started":
			s.node.Kill()
			close(gate)
			s.node.Start()
		case "approval.requested":
			s.node.Kill()
			s.node.Start()
			s.Reaches(done, "approve", id) // these events come while the stream is away
		}
	}
	require.EqualExportedValues(t, s.Timeline(id), streamed)

	for event, err := range api.Events(t.Context(), client.EventOptions{After: 3}) {
		require.NoError(t, err)
		require.EqualExportedValues(t, streamed[3], event)
		break
	}
}

func TestTheOutboxCatchesUpAfterKill(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix))
	id := s.Reaches(done, "approve", s.review().Id).Id
	s.node.Kill()
	s.node.Start()

	last := s.Timeline(id).Of("task.done")[0].Sequence
	reinstest.Await(t, "the outbox's cursor to reach the last event", func() bool {
		return gjson.Get(s.Must("status", "--json"), "outbox.0.sequence").Uint() == last
	})
	require.Contains(t, s.node.Log(), "approval.decided", "the log is one of the outbox's consumers")
}

func TestAProjectAddedByURLRunsFromWhatIsPushed(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix))
	remote := s.repo.Clone("--bare")
	s.Must("project", "add", "remote-shop", remote.URL())
	s.configure("protected: [answer.txt]") // never pushed, so it does not count
	s.repo.Commit(nil)

	anywhere := s.In(t.TempDir())
	task := anywhere.Reaches(waitingHuman, "run", job, "--project", "remote-shop")
	require.Equal(t, remote.Git("rev-parse", "main"), task.BaseCommit)
	require.Empty(t, remote.Git("branch", "--list", "reins/*"))

	task = anywhere.Reaches(done, "approve", task.Id)
	requireCommit(t, remote, task.Delivery.Branch, task)
	require.Empty(t, s.branches())
}
