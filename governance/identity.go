package governance

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
)

const (
	// IdentityLifetime is how long after it is issued an identity can start a run.
	IdentityLifetime = 24 * time.Hour
	// MaxClockSkew is how far the clock that checks an identity may be behind the one that issued it.
	MaxClockSkew = 2 * time.Minute

	reinsPrincipal = "reins"
	taskScope      = "task:"
	repoScope      = "repo:"
)

// NewIdentity lets an agent act for a person, through Reins, on one task in one repository.
func NewIdentity(human, agent, taskID, repository string, now time.Time) *reinsv1.ExecutionIdentity {
	return &reinsv1.ExecutionIdentity{
		HumanPrincipal:  human,
		AgentPrincipal:  agent,
		DelegationChain: []*reinsv1.Delegation{{From: human, To: reinsPrincipal}, {From: reinsPrincipal, To: agent}},
		Scopes:          []string{taskScope + taskID, repoScope + repository},
		IssuedAt:        timestamppb.New(now),
		ExpiresAt:       timestamppb.New(now.Add(IdentityLifetime)),
	}
}

// CheckIdentity returns a problem.Denied that names the broken field, unless the package's identity covers its run.
func CheckIdentity(context *reinsv1.ContextPackage, now time.Time) error {
	identity := context.GetExecutionIdentity()
	if identity == nil {
		return problem.Denied.Errorf("execution_identity is missing; retry the task to issue one")
	}
	for _, flaw := range []string{windowFlaw(identity, now), chainFlaw(identity), scopeFlaw(context)} {
		if flaw != "" {
			return problem.Denied.Errorf("execution_identity.%s; retry the task to issue a new identity", flaw)
		}
	}
	return nil
}

func windowFlaw(identity *reinsv1.ExecutionIdentity, now time.Time) string {
	issued, expires := identity.IssuedAt.AsTime(), identity.ExpiresAt.AsTime()
	switch {
	case !identity.IssuedAt.IsValid():
		return "issued_at is missing or is not a time"
	case !identity.ExpiresAt.IsValid():
		return "expires_at is missing or is not a time"
	case issued.After(now.Add(MaxClockSkew)):
		return fmt.Sprintf("issued_at is in the future (%s), so check the machines' clocks", issued.Format(time.RFC3339))
	case !now.Before(expires):
		return fmt.Sprintf("expires_at has passed (%s)", expires.Format(time.RFC3339))
	case !expires.After(issued):
		return "expires_at is not after issued_at"
	}
	return ""
}

func chainFlaw(identity *reinsv1.ExecutionIdentity) string {
	switch {
	case identity.HumanPrincipal == "":
		return "human_principal is empty"
	case identity.AgentPrincipal == "":
		return "agent_principal is empty"
	case len(identity.DelegationChain) == 0:
		return "delegation_chain is empty"
	}
	holder, role := identity.HumanPrincipal, "human_principal"
	for i, link := range identity.DelegationChain {
		if link.GetFrom() != holder {
			return fmt.Sprintf("delegation_chain[%d] is from %q, but %s is %q", i, link.GetFrom(), role, holder)
		}
		if link.GetTo() == "" {
			return fmt.Sprintf("delegation_chain[%d] delegates to nobody", i)
		}
		holder, role = link.GetTo(), "the delegate before it"
	}
	if holder != identity.AgentPrincipal {
		return fmt.Sprintf("delegation_chain ends at %q, but agent_principal is %q", holder, identity.AgentPrincipal)
	}
	return ""
}

func scopeFlaw(context *reinsv1.ContextPackage) string {
	for _, scope := range []string{taskScope + context.TaskId, repoScope + context.Repository} {
		if !slices.Contains(context.ExecutionIdentity.Scopes, scope) {
			return fmt.Sprintf("scopes lacks %q", scope)
		}
	}
	return ""
}
