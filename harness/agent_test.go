package harness_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/harness/gateway"
	"github.com/reins-dev/reins/internal/modeltest"
)

const (
	realKey = "the-real-model-key"
	// ask is a shell function that makes one model request.
	ask = `ask() { curl -fsS "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -H content-type:application/json \
		-d '{"model":"claude-sonnet-4-5","max_tokens":200,"messages":[{"role":"user","content":"Hello"}]}' -o /dev/null; }; `
	// turnMicroUSD is what modeltest.DefaultUsage costs.
	turnMicroUSD = 6000
)

func (p *project) model(options modeltest.Options) {
	options.Key = realKey
	server := modeltest.Start(p, options)
	p.Environ = append(p.Environ, "ANTHROPIC_API_KEY="+realKey, "ANTHROPIC_BASE_URL="+server.URL)
}

func metered(limitUSD float64) option {
	return func(c *reinsv1.ContextPackage) { c.Plan.Agent.ModelApi, c.Budget.MaxCostUsd = "anthropic", limitUSD }
}

func TestOnlyTheAgentReachesTheGatewayAndNeverTheKey(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.model(modeltest.Options{Turns: []modeltest.Turn{modeltest.Say("Hello.")}})
	p.Config.Prices = map[string]gateway.Price{"claude-sonnet-4-5": {Input: 1, Output: 0.5}}
	run := p.run(ask+`ask; ask; echo $ANTHROPIC_BASE_URL >gateway; env >seen; cat /proc/*/environ /proc/*/cmdline >>seen || true`, metered(1),
		validator("no gateway", `test -z "$ANTHROPIC_API_KEY" && ! curl -s $(cat gateway)`)).is("")

	require.Equal(t, []int64{2200, 2200}, []int64{run.CostMicroUsd, run.GatewayCostMicroUsd})
	require.Len(t, run.said("model"), 2)
	require.Contains(t, run.changed()["seen"], "ANTHROPIC_API_KEY=")
	require.False(t, p.storedAnywhere(realKey))
}

func TestTheCostLimitStopsTheAgentMidRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.model(modeltest.Options{Turns: []modeltest.Turn{modeltest.Say("Hello.")}, BillBySize: true})
	run := p.run(ask+`echo half >work; while true; do ask || true; done`, metered(0.02)).is(reinsv1.ReasonBudget)
	require.Equal(t, map[string]string{"work": "half"}, run.changed())
	require.Positive(t, run.CostMicroUsd)
	require.LessOrEqual(t, run.CostMicroUsd, int64(20_000))
}

func TestTheProvidersRefusalIsTheRunsReason(t *testing.T) {
	t.Parallel()
	for reason, turn := range map[string]modeltest.Turn{
		reinsv1.ReasonRateLimited: {Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}},
		reinsv1.ReasonCredentials: {Status: http.StatusUnauthorized},
		reinsv1.ReasonBudget:      {Text: "Hello.", NoUsage: true},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			p.model(modeltest.Options{Turns: []modeltest.Turn{turn}})
			run := p.run(ask+"touch new; ask", metered(1)).is(reason)
			require.Equal(t, reason == reinsv1.ReasonRateLimited, run.RetryAt.AsTime().After(time.Now()))
		})
	}
}

func TestASalvagedRunKeepsItsCost(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.model(modeltest.Options{Turns: []modeltest.Turn{modeltest.Say("Hello.")}})
	id := p.start(ask+"ask; echo waiting; sleep 600", metered(1))
	p.await(id)
	p.kill(id)
	require.EqualValues(t, turnMicroUSD, p.wait(id).is(reinsv1.ReasonInterrupted).CostMicroUsd)
}
