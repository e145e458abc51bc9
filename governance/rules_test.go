package governance_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/governance"
	"github.com/reins-dev/reins/internal/problem"
)

var issued = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func contextPackage() *reinsv1.ContextPackage {
	return &reinsv1.ContextPackage{
		TaskId: "t-1", Repository: "/repo",
		ExecutionIdentity: governance.NewIdentity("submitter", "fixer", "t-1", "/repo", issued),
	}
}

func TestAnIdentityHoldsForADayDespiteALittleSkew(t *testing.T) {
	require.NoError(t, governance.CheckIdentity(contextPackage(), issued.Add(-time.Minute)))
	require.NoError(t, governance.CheckIdentity(contextPackage(), issued.Add(24*time.Hour-time.Second)))
	require.ErrorContains(t, governance.CheckIdentity(contextPackage(), issued.Add(-10*time.Minute)), "issued_at is in the future")
	require.ErrorContains(t, governance.CheckIdentity(contextPackage(), issued.Add(24*time.Hour)), "expires_at has passed")
}

func TestEveryBrokenFieldOfAnIdentityIsDeniedByName(t *testing.T) {
	type identity = reinsv1.ExecutionIdentity
	for want, breakIt := range map[string]func(*identity){
		"human_principal is empty":     func(i *identity) { i.HumanPrincipal = "" },
		`human_principal is "other"`:   func(i *identity) { i.HumanPrincipal = "other" },
		"agent_principal is empty":     func(i *identity) { i.AgentPrincipal = "" },
		`agent_principal is "other"`:   func(i *identity) { i.AgentPrincipal = "other" },
		"delegation_chain is empty":    func(i *identity) { i.DelegationChain = nil },
		"delegation_chain[1] is from":  func(i *identity) { i.DelegationChain[1].From = "other" },
		"delegates to nobody":          func(i *identity) { i.DelegationChain[0].To, i.DelegationChain[1].From = "", "" },
		`scopes lacks "task:t-1"`:      func(i *identity) { i.Scopes[0] = "task:t-10" },
		`scopes lacks "repo:/repo"`:    func(i *identity) { i.Scopes[1] = "repo:/" },
		"issued_at is missing":         func(i *identity) { i.IssuedAt = nil },
		"expires_at is missing":        func(i *identity) { i.ExpiresAt = nil },
		"expires_at is not after issu": func(i *identity) { i.IssuedAt = timestamppb.New(issued.Add(time.Minute)); i.ExpiresAt = i.IssuedAt },
	} {
		context := contextPackage()
		breakIt(context.ExecutionIdentity)
		err := governance.CheckIdentity(context, issued)
		require.ErrorContains(t, err, want)
		require.Equal(t, problem.Denied, problem.KindOf(err))
	}
	require.Equal(t, problem.Denied, problem.KindOf(governance.CheckIdentity(&reinsv1.ContextPackage{}, issued)))
}

func TestProtectedPathsCannotBeReachedByAnotherSpelling(t *testing.T) {
	patterns := []string{".github/workflows/**", "/deploy/", "docs/specs", "./Makefile", "**/*.lock", "caf\u00e9"}
	protected := []string{
		"reins.yaml", "REINS.yaml", "rein\u017f.yaml", "reins.yaml/x",
		".github/workflows/ci.yml", ".GitHub/Workflows/a/b.yml", ".github",
		"deploy", "deploy/a/b", "docs/specs/one.md", "makefile", "a.lock", "a/.b/c.LOCK", "cafe\u0301/menu",
	}
	free := []string{"sub/reins.yaml", "reins.yaml.bak", ".github/CODEOWNERS", "deployment/a", "src/deploy/a", "docs/specs.md", "a.lock.txt"}
	require.Equal(t, protected, governance.ProtectedChanges(patterns, append(free, protected...)))
	require.Equal(t, []string{"reins.yaml"}, governance.ProtectedChanges(nil, []string{"a", "reins.yaml"}))
	require.Equal(t, free, governance.ProtectedChanges([]string{"/"}, free))
}

func TestEachRoleMayDoWhatTheOnesBeforeItMay(t *testing.T) {
	actions := []governance.Action{governance.Read, governance.Submit, governance.Review, governance.Administer}
	needs := []string{"viewer", "submitter", "reviewer", "admin"}
	for role, allowed := range map[reinsv1.Token_Role]int{
		reinsv1.Token_ROLE_UNSPECIFIED: 0, reinsv1.Token_VIEWER: 1, reinsv1.Token_SUBMITTER: 2, reinsv1.Token_REVIEWER: 3, reinsv1.Token_ADMIN: 4, 99: 0,
	} {
		for i, action := range actions {
			err := governance.Authorize(&reinsv1.Token{Principal: "holder", Role: role}, action, "demo")
			if i < allowed {
				require.NoError(t, err)
				continue
			}
			require.ErrorContains(t, err, "needs the "+needs[i]+" role")
			require.Equal(t, problem.Denied, problem.KindOf(err))
		}
	}
	require.Error(t, governance.Authorize(nil, governance.Read, ""))
	require.Error(t, governance.Authorize(&reinsv1.Token{Role: reinsv1.Token_ADMIN}, 0, ""))
}
