// Package gateway stands between an agent and its model provider. It holds the real key, admits a request only if
// its worst case fits the budget, and charges the usage that the provider reports. docs/budgets.md gives the rules.
package gateway

import (
	"crypto/rand"
	"net/http"
	"time"
)

// Options configure a Gateway. The callbacks may be nil. They run one at a time, and may call every method but Close.
type Options struct {
	Upstream Upstream
	// Prices are the operator's, by model. They win over the built-in ones.
	Prices map[string]Price
	// LimitMicroUSD is the run's cost limit. Zero means none.
	LimitMicroUSD int64
	// OnCharge hears of each request that was charged.
	OnCharge func(Charge)
	// OnStop means "end the run now". It is called at most once, and every later request is refused.
	OnStop func(Stop)
}

// Price is what a model costs, in USD per million tokens.
type Price struct {
	Input  float64 `json:"input"  yaml:"input"`
	Output float64 `json:"output" yaml:"output"`
}

// Usage counts the tokens of one request. The four kinds of input do not overlap.
type Usage struct {
	Input, CacheRead, CacheWrite, CacheWrite1h, Output int64
}

// Charge is what one request cost.
type Charge struct {
	Model string
	Usage Usage
	// MicroUSD is this request's cost, and SpentMicroUSD the run's total with it.
	MicroUSD, SpentMicroUSD int64
	// Estimated says that the provider's final usage never came, so the reservation was charged.
	Estimated bool
}

// String describes the charge on one line.
func (c Charge) String() string { return c.Model }

// Stop says why a run cannot go on.
type Stop struct {
	// Reason is one of reinsv1's Reason words.
	Reason  string
	Message string
	// RetryAt is when a rate limit ends.
	RetryAt time.Time
}

// Gateway is the http.Handler that an agent takes for its model API. It serves one run.
type Gateway struct{ token string }

// New returns a Gateway with a fresh token. Close it after use.
func New(Options) *Gateway { return &Gateway{token: rand.Text()} }

// Token is the agent's key. It works only at this gateway, and only until Close.
func (g *Gateway) Token() string { return g.token }

// Spent returns the micro-dollars charged so far.
func (g *Gateway) Spent() int64 { return 0 }

// Settle returns the cost that counts, given the agent's own figure: the higher one, unless the operator set the price.
func (g *Gateway) Settle(reportedMicroUSD int64) int64 { return reportedMicroUSD }

// Failure returns what the provider said if the last request failed, or nil.
func (g *Gateway) Failure() *Stop { return nil }

// Close ends the token and every request. Those in flight are charged their reservation before it returns.
func (g *Gateway) Close() {}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "the gateway admits no request yet", http.StatusNotImplemented)
}
