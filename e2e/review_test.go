package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/internal/digest"
	"github.com/reins-dev/reins/internal/gittest"
)

const hastyReview = "review: {sla: 1s, escalation: 1s}\n"

func TestApprovalDeliversTheReviewedTreeAndNothingBeforeIt(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix))
	task := s.review()
	require.Empty(t, s.branches())
	seen := t.TempDir()
	s.Must("task", "checkout", task.Id, seen)

	s.write("later.txt", "main moves on during the review\n")
	s.repo.Commit(nil)
	task = s.Reaches(done, "approve", task.Id, "--tree", task.LastRun().Tree)
	s.requireBranch(task)

	require.Equal(t, gittest.New(t, readAll(t, seen)).Git("rev-parse", "HEAD^{tree}"), s.repo.Git("rev-parse", task.Delivery.Branch+"^{tree}"))
	require.Equal(t, "right", s.repo.Git("show", task.Delivery.Branch+":answer.txt"))
}

func TestTheCommitNamesTheTaskTheApproverAndTheEvidence(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix))
	task := s.as("reviewer", "reviewer").Reaches(done, "approve", s.review().Id)

	dir := t.TempDir()
	s.Must("evidence", "export", task.LastRun().Id, dir)
	manifest, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
	require.NoError(t, err)
	trailers := strings.Split(s.repo.Git("show", "--no-patch", "--format=%(trailers:only)", task.Delivery.Branch), "\n")
	require.Subset(t, trailers, []string{"Reins-Task: " + task.Id, "Reins-Approved-By: reviewer", "Reins-Evidence: " + digest.Of(manifest)})
}

func TestAStaleTreeIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix), does("echo unseen > more.txt"))
	task := s.review()
	seen := task.LastRun().Tree
	s.Reaches(waitingHuman, "revise", task.Id, "--comment", "Add more")

	for _, verb := range []string{"approve", "reject", "revise"} {
		require.Contains(t, s.Refused(1, verb, task.Id, "--tree", seen, "--comment", "Seen"), "stale")
	}
	require.Len(t, s.Reaches(waitingHuman, "task", "show", task.Id).Approvals, 1)
	require.Empty(t, s.branches())
}

func TestOnlyAValidatedChangeCanBeApproved(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch+"attempts: 1", does("echo nearly > answer.txt"), does(fix).andHangs())
	unfit := s.Reaches(failed, "run", job).Id
	live := s.submit()
	s.AwaitState(live, executing)

	require.Contains(t, s.Refused(1, "approve", unfit), "FAILED")
	require.Contains(t, s.Refused(1, "approve", live), "EXECUTING")
	require.Contains(t, s.Refused(1, "approve", s.submit("--hold")), "PENDING")
	require.Empty(t, s.branches())
}

func TestAnExpiredSLAEscalatesThenBlocksAndNeverApproves(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch+hastyReview, does(fix))
	id := s.submit()

	require.Empty(t, s.AwaitState(id, blocked).Approvals)
	require.Empty(t, s.branches())
	types := s.Timeline(id).Types()
	require.Equal(t, []string{"approval.requested", "approval.escalated", "approval.expired", "task.blocked"},
		types[slices.Index(types, "approval.requested"):])
	s.Begin("task", "wait", id).Exits(1)

	s.requireBranch(s.Reaches(done, "approve", id))
}

func TestARejectedTaskDeliversNothing(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix))
	task := s.Reaches(rejected, "reject", s.review().Id, "--comment", "Not this way")
	require.Equal(t, "Not this way", task.Approvals[0].Comment)

	require.Contains(t, s.Refused(1, "approve", task.Id), "REJECTED")
	require.Empty(t, s.branches())
}

func TestARevisionHandsTheCommentToTheAgentAsText(t *testing.T) {
	t.Parallel()
	const comment = `Add a note; keep $(touch hacked) and "quotes" as they are`
	s := start(t, toBranch, does(fix), does("echo noted > note.txt"))
	task := s.as("reviewer", "reviewer").Reaches(waitingHuman, "revise", s.review().Id, "--comment", comment)

	require.Contains(t, s.prompts()[1], comment)
	require.EqualValues(t, 2, task.LastRun().DiffStat.Files)
	require.Empty(t, s.branches())
}

func TestARevisionAfterDeliveryNeedsANewApprovalAndKeepsOneBranch(t *testing.T) {
	t.Parallel()
	s := start(t, toBranch, does(fix), does("echo noted > note.txt"))
	first := s.Reaches(done, "approve", s.review().Id)

	s.Reaches(waitingHuman, "revise", first.Id, "--comment", "Add a note")
	s.requireBranch(first)

	second := s.Reaches(done, "approve", first.Id)
	s.requireBranch(second)
	require.Equal(t, "noted", s.repo.Git("show", second.Delivery.Branch+":note.txt"))
}

func TestApprovalWithNoDeliveryWaitsUntilOneIsConfigured(t *testing.T) {
	t.Parallel()
	s := start(t, "", does(fix))
	task := s.Reaches(waitingTool, "approve", s.review().Id)
	require.Contains(t, task.LastError, "`delivery: branch`")
	s.Reaches(waitingTool, "task", "retry", task.Id)
	require.Empty(t, s.branches())

	s.configure(toBranch)
	task = s.Reaches(done, "task", "retry", task.Id)
	s.requireBranch(task)
	require.Len(t, task.Approvals, 1)
	require.Len(t, s.prompts(), 1)
}
