package gateway

import (
	"cmp"
	"math"
	"regexp"

	"github.com/reins-dev/reins/internal/problem"
)

// MaxPrice bounds a price, in USD per million tokens.
const MaxPrice = 10_000

// maxTokens bounds every count of tokens, so that no sum of costs can overflow.
const maxTokens = 1_000_000_000

// Price is what a model costs, in USD per million tokens. The zero Price is a free model.
type Price struct {
	Input  float64 `json:"input"  yaml:"input"`
	Output float64 `json:"output" yaml:"output"`
	// The cache prices default to 0.1, 1.25 and 2 times Input.
	CacheRead    float64 `json:"cache_read,omitempty"     yaml:"cache_read,omitempty"`
	CacheWrite   float64 `json:"cache_write,omitempty"    yaml:"cache_write,omitempty"`
	CacheWrite1h float64 `json:"cache_write_1h,omitempty" yaml:"cache_write_1h,omitempty"`
	// Long, if set, prices the whole of a request with more than LongAbove tokens of input.
	LongAbove int64  `json:"long_above,omitempty" yaml:"long_above,omitempty"`
	Long      *Price `json:"long,omitempty"       yaml:"long,omitempty"`
}

// Validate refuses a price that cannot be meant.
func (p Price) Validate() error {
	for _, usd := range []float64{p.Input, p.Output, p.CacheRead, p.CacheWrite, p.CacheWrite1h} {
		if math.IsNaN(usd) || usd < 0 || usd > MaxPrice || usd > 0 && perToken(usd) == 0 {
			return problem.Invalid.Errorf("%v is no price; give USD per million tokens: 0, or from 0.001 to %d", usd, MaxPrice)
		}
	}
	if p.LongAbove < 0 || (p.Long != nil) != (p.LongAbove > 0) {
		return problem.Invalid.Errorf("`long` and a positive `long_above` go together; give both or neither")
	}
	if p.Long != nil {
		return p.Long.Validate()
	}
	return nil
}

// builtIn holds list prices. An integration test compares each with the pinned Claude Code's own arithmetic.
var builtIn = map[string]Price{
	"claude-fable-5-1":  {Input: 10, Output: 50, CacheRead: 0.25},
	"claude-fable-5":    {Input: 10, Output: 50},
	"claude-opus-5-6":   {Input: 4, Output: 20, CacheRead: 0.2},
	"claude-opus-5-5":   {Input: 4, Output: 20, CacheRead: 0.2},
	"claude-opus-5":     {Input: 5, Output: 25},
	"claude-opus-4-8":   {Input: 5, Output: 25},
	"claude-opus-4-7":   {Input: 5, Output: 25},
	"claude-opus-4-6":   {Input: 5, Output: 25},
	"claude-opus-4-5":   {Input: 5, Output: 25},
	"claude-sonnet-5-6": {Input: 2, Output: 10, CacheRead: 0.1},
	"claude-sonnet-5-5": {Input: 2, Output: 10, CacheRead: 0.1},
	"claude-sonnet-5":   {Input: 2, Output: 10},
	"claude-sonnet-4-6": {Input: 3, Output: 15},
	"claude-sonnet-4-5": {Input: 3, Output: 15},
	"claude-haiku-5-5":  {Input: 0.1, Output: 0.5, LongAbove: 100_000, Long: &Price{Input: 0.5, Output: 2.5}},
	"claude-haiku-4-5":  {Input: 1, Output: 5},
}

var snapshotDate = regexp.MustCompile(`-20[0-9]{6}$`)

// tariff is a model's price, and where it came from.
type tariff struct {
	Price
	known, operators bool
}

// tariffOf finds a model's price. A dated snapshot costs what its model does.
func tariffOf(model string, operators map[string]Price) tariff {
	undated := snapshotDate.ReplaceAllString(model, "")
	for _, name := range []string{model, undated} {
		if price, ok := operators[name]; ok {
			return tariff{Price: price, known: true, operators: true}
		}
	}
	price, ok := builtIn[undated]
	return tariff{Price: price, known: ok}
}

// nanoUSD is the ledger's unit. A token can cost a fraction of a micro-dollar, and rounding each request would add up.
type nanoUSD int64

func (n nanoUSD) micro() int64 { return int64(n+500) / 1000 }

func perToken(usdPerMillion float64) nanoUSD { return nanoUSD(math.Round(usdPerMillion * 1000)) }

// rates are the prices of single tokens.
type rates struct{ input, cacheRead, cacheWrite, cacheWrite1h, output nanoUSD }

// at returns the rates for a request with this much input.
func (p Price) at(inputTokens int64) rates {
	if p.Long != nil && inputTokens > p.LongAbove {
		return p.Long.at(inputTokens)
	}
	return rates{
		input:        perToken(p.Input),
		cacheRead:    perToken(cmp.Or(p.CacheRead, p.Input*0.1)),
		cacheWrite:   perToken(cmp.Or(p.CacheWrite, p.Input*1.25)),
		cacheWrite1h: perToken(cmp.Or(p.CacheWrite1h, p.Input*2)),
		output:       perToken(p.Output),
	}
}

func (p Price) cost(u Usage) nanoUSD {
	r := p.at(u.allInput())
	return r.input*nanoUSD(u.Input) + r.cacheRead*nanoUSD(u.CacheRead) + r.cacheWrite*nanoUSD(u.CacheWrite) +
		r.cacheWrite1h*nanoUSD(u.CacheWrite1h) + r.output*nanoUSD(u.Output)
}

// worst returns the most that one token of a request's input, and one of its output, can cost.
// No cache hit is certain, so all of the input may be written to the dearest cache that the request names.
func (p Price) worst(inputBound int64, cache caching) (input, output nanoUSD) {
	for _, r := range []rates{p.at(0), p.at(inputBound)} {
		input, output = max(input, r.input, r.cacheRead), max(output, r.output)
		if cache >= cacheBriefly {
			input = max(input, r.cacheWrite)
		}
		if cache == cacheForAnHour {
			input = max(input, r.cacheWrite1h)
		}
	}
	return input, output
}
